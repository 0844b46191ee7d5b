"""The terms that pages explain where they first stand, with `parts.terms("twin", "q")`."""

TERMS = {
    # Statistics.
    "interval": "The range of true values that the data leave plausible. If it includes zero, the data "
    "do not show a difference.",
    "held-out": "Left out while the model was fitted, so that it cannot have been memorised.",
    "r": "The correlation between predicted and true values on a held-out passage, averaged over passages. "
    "0 is no relation and 1 a perfect one.",
    "q": "The p-value after correction for the number of tests in its table (the false discovery rate).",
    "nat": "The unit of a natural logarithm. A gain of 0.1 nats makes what happened about 10% more probable.",
    # Models and people.
    "twin": "The same network with random weights. It shows how much the architecture and the tokenizer "
    "explain without any learning.",
    "noise ceiling": "The r that a perfect model would reach. It is below 1, as readers differ by chance.",
    "probe set": "The fixed questions on which a run takes its snapshots.",
    "snapshot": "A model's attention, saved at one step of training.",
    "surprisal": "How unexpected a word is to a language model: minus the logarithm of its probability.",
    "entropy": "How uncertain a language model is about what comes next, just before the word.",
    "attention": "What a word gets from the one token that a task's answer is read from (CLS, or a "
    "decoder's last token), in every layer and head.",
    "cls": "The attention that a word gets from the one token whose vector a task's answer is read from.",
    "received": "The attention that a word gets from all the words of its passage.",
    "rollout": "The attention that reaches a word through all the layers, from the token that a task reads.",
    "attention_entropy": "How widely a word spreads its attention over the words before it.",
    "attention_shift": "How far attention moves between the previous token and this word.",
    "saliency": "How much the model's output would change if the word's input vector changed a little.",
    "spillover": "A hard word also slows the reading of the next few, so a word's predictors include those "
    "of the words just before it.",
    # Comparing runs.
    "mask": "A bias that draws the model's attention to the words that people looked at longest.",
    "control": "The same mask with its values dealt to other words, such as at random. If gaze itself helps, "
    "a mask beats its controls.",
    "oracle": "A positive control: the mask points at the words that give the answer away. It shows whether "
    "a bias of this strength can move the score at all, and never counts as gaze.",
    "seed": "The number that fixes a run's random choices. Runs that differ only in seed show how much a "
    "score moves by luck.",
    "interval's level": "The confidence of one interval alone: above 95% where several must hold together.",
    "seeds to tell": "About how many seeds for each mask would settle an unclear difference, if it stayed as "
    "it is. A dash beside an unclear difference means that more seeds would not.",
    "unseen passage": "A passage that no training question was asked about.",
}
