"""The NMI values in Appendix A of Elsas (2005). Our copy lacks WEB-JV's ICA row at 150 dims."""

PUBLISHED_K_VALUES = 5, 10, 15, 20
PUBLISHED_NMI = {
    ("web-jc", "lsa", 10): (0.492, 0.415, 0.399, 0.399),
    ("web-jc", "lsa", 50): (0.228, 0.362, 0.396, 0.376),
    ("web-jc", "lsa", 100): (0.025, 0.349, 0.337, 0.341),
    ("web-jc", "lsa", 150): (0.022, 0.176, 0.161, 0.233),
    ("web-jc", "ica", 10): (0.390, 0.381, 0.413, 0.399),
    ("web-jc", "ica", 50): (0.425, 0.406, 0.390, 0.393),
    ("web-jc", "ica", 100): (0.400, 0.337, 0.386, 0.365),
    ("web-jc", "ica", 150): (0.336, 0.404, 0.346, 0.378),
    ("web-jv", "lsa", 10): (0.040, 0.149, 0.215, 0.207),
    ("web-jv", "lsa", 50): (0.038, 0.054, 0.071, 0.127),
    ("web-jv", "lsa", 100): (0.019, 0.061, 0.066, 0.099),
    ("web-jv", "lsa", 150): (0.022, 0.035, 0.075, 0.070),
    ("web-jv", "ica", 10): (0.180, 0.227, 0.224, 0.282),
    ("web-jv", "ica", 50): (0.037, 0.060, 0.140, 0.164),
    ("web-jv", "ica", 100): (0.015, 0.026, 0.043, 0.115),
}


def get_published_nmi(collection: str, method: str, dims: int, k: int) -> float | None:
    """Return the published NMI for `collection`, `method`, `dims` and `k`, or None."""
    scores = PUBLISHED_NMI.get((collection, method, dims), ())
    return dict(zip(PUBLISHED_K_VALUES, scores, strict=False)).get(k)
