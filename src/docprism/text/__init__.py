"""Text analysis: tokenization, stop lists, stemming, boilerplate detection and term counts."""
