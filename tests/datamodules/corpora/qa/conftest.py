import json

import pytest

CONTEXT = "Ada wrote the first program in 1843.  Ada  lived in London, not far from Babbage."


@pytest.fixture
def save(tmp_path):
    """Write a value as JSON, or text and bytes as they are."""

    def save(content, name="questions.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def span_row():
    answers = {"text": ["1843"], "answer_start": [31]}
    return {"id": "q1", "context": CONTEXT, "question": "When?", "answers": answers}


@pytest.fixture
def choice_row():
    return {"id": "q2", "context": CONTEXT, "question": "Who?", "options": ["Bo", "Ada", "Cy"], "answer": "B"}
