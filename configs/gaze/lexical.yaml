name: lexical
