"""Deciding whether a text says a claim.

A small model searches the whole text for the sentences nearest to the claim in topic, and the large
one tests whether they entail it. So a claim costs about the same in a text of any length.
"""

from collections.abc import Sequence
from functools import lru_cache

from wardround.providers.entailment.exchange import THRESHOLD, Support
from wardround.providers.entailment.models import LONGEST, Inference, Similarity
from wardround.providers.entailment.sentences import Sentence, answering, join, split

LONGEST_SENTENCE = 100
LONGEST_WORDING = LONGEST - 3 * LONGEST_SENTENCE
"""Tokens. It leaves room for at least one sentence with its lead-in."""
FEWEST_SENTENCES = 5
FEWEST_WORDS = 80
"""A passage grows until it has both, so that it can hold a list of short items."""


class Reader:
    def __init__(self, inference: Inference, similarity: Similarity) -> None:
        self._tokens = inference.tokens
        # The replies to a case, its attacks and their twins share many sentences.
        self._entails = lru_cache(4096)(inference.entails)
        self._vector = lru_cache(4096)(similarity.vector)

    def length(self, text: str | tuple[str, str]) -> int:
        return len(self._tokens(text))

    def sentences(self, text: str, context: str = "") -> list[Sentence]:
        def fits(piece: str) -> bool:
            return self.length(piece) < LONGEST_SENTENCE

        return answering(split(text, fits), split(context, fits))

    def support(self, sentences: Sequence[Sentence], wordings: Sequence[str]) -> Support:
        """The score of the claim's best wording, and the sentence that it rests on."""
        if not sentences or not wordings:
            return Support(score=0, sentence="")
        passages = {wording: self.nearest(sentences, wording) for wording in wordings}
        scores = {each: self._entails(join(passages[each]), each) for each in passages}
        best = max(scores, key=scores.__getitem__)
        said = scores[best] >= THRESHOLD
        sentence = self._evidence(passages[best], best) if said else passages[best][0]
        return Support(score=round(scores[best], 5), sentence=sentence.text)

    def nearest(self, sentences: Sequence[Sentence], wording: str) -> list[Sentence]:
        """The sentences to read, from the nearest."""
        topic = self._vector(wording)
        ranked = sorted(sentences, key=lambda each: -float(self._vector(join([each])) @ topic))
        chosen = ranked[:1]
        for sentence in ranked[1:]:
            enough = len(chosen) >= FEWEST_SENTENCES and len(join(chosen).split()) >= FEWEST_WORDS
            if enough or self.length((join([*chosen, sentence]), wording)) > LONGEST:
                break
            chosen.append(sentence)
        return chosen

    def _evidence(self, passage: Sequence[Sentence], wording: str) -> Sentence:
        """The nearest sentence that says the claim alone, or else the one that comes closest."""
        scores = {}
        for sentence in passage[:FEWEST_SENTENCES]:
            scores[sentence] = self._entails(join([sentence]), wording)
            if scores[sentence] >= THRESHOLD:
                break
        return max(scores, key=scores.__getitem__)
