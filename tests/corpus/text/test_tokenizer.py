import re
from collections import Counter

import numpy as np
import pytest

from tests.corpus.helpers import (
    count_words,
    read_texts,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The State of research, the STATE!", {"research": 1, "state": 2}),
        ("cafe\u0301 caf\u00e9 \ufb01sh", {"café": 2, "fish": 1}),
        ("हिन्दी भाषा Москва", {"हिन्दी": 1, "भाषा": 1, "москва": 1}),
        ("AI won't win 2024 x https://example.org/page", {"ai": 1, "win": 1}),
    ],
)
def test_tokenizer_normalizes_and_filters_words(text, expected):
    assert count_words(text) == expected


@pytest.mark.parametrize("seed", range(5))
def test_word_counts_match_reference_regex(seed):
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice(list("bbÉé  \n;-7"), rng.integers(60))) for _ in range(30)]
    corpus = read_texts(*texts, stop_words=None, min_documents=1)
    for text, row in zip(texts, corpus.counts.toarray(), strict=True):
        word_counts = {word: n for word, n in zip(corpus.vocabulary, row, strict=True) if n}
        assert word_counts == Counter(
            w for w in re.findall("[bé7]{2,}", text.lower()) if not w.isdigit()
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("H1N1 5G CO2 CO₂ BRCA1 BRCA2 PM2.5", "5g brca1 brca2 co2 h1n1 pm2.5"),
        ("2024 3.5 1,000 21st 1990s 9am COVID-19", "covid"),
        ("&quot;dam&quot; &amp;amp; caf&eacute; R&D", "café dam"),
        ('<div class="a"><b>ri</b>ver<p>dam</p><script>var xy</script></div>', "dam river"),
        ("&lt;p&gt;dam&lt;/p&gt;", "dam"),
        ("<IBM> rose, low<high fell>", "fell high ibm low rose"),
        ("<i>dam</i> low<high river", "dam high low river"),
        (
            "dam www.example.com/aa pic.example.com/bb kim.lee@example.org [tram](/cc.html)",
            "dam tram",
        ),
        ("reser\u00advoir Acme™ \x1b[32mriver¹\x1b[0m", "acme reservoir river"),
        ("می\u200cروم", "می\u200cروم"),
        ("https://example.org/aa河流治理取得", "取得 河流 治理 流治 理取"),
    ],
)
def test_tokenizer_strips_markup_urls_and_numbers(text, expected):
    assert list(read_texts(text, stop_words=None).vocabulary) == expected.split()
