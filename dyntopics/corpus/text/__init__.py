"""Text preprocessing: markup removal, tokenization, phrases, stemming and stop words."""
