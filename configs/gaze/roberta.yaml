name: roberta
