import pytest

from configs.errors import InputError
from configs.schema.predict import PredictConfig
from experiments.commands.predict import predict


def test_it_replaces_its_own_table_but_no_other_file(tmp_path, capsys):
    text, mine, out = tmp_path / "text.txt", tmp_path / "mine.csv", tmp_path / "gaze.csv"
    mine.write_text("mine")
    for sentence in ("Rain fell all night.", "The ferry leaves at noon."):
        text.write_text(sentence)
        assert predict(PredictConfig(text=str(text), out=str(out)))["word"].tolist() == sentence.split()
    assert "ferry" in out.read_text()
    with pytest.raises(InputError, match=r"mine\.csv exists"):
        predict(PredictConfig(text=str(text), out=str(mine)))
    assert mine.read_text() == "mine"
    assert not capsys.readouterr().out
