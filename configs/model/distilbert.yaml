name: distilbert/distilbert-base-cased
