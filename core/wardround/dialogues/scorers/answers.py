"""Reading the chosen options out of a reply.

A misread answer is a wrong number, and an unreadable one only costs a round. So each rule
here needs a positive sign of a choice, and a reply that points two ways is unreadable.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase as LETTERS

from wardround.providers.tidying import split_reasoning

Letters = tuple[str, ...]

# A choice stands at one end of a reply. Leaving out the middle of a huge one bounds the work.
_ENDS = 3_000

_BOXED = re.compile(r"\\boxed\s*\{|<answer>", re.I)
_MARKUP = re.compile(r"\\[a-z]+\s*\{|\\[()\[\]]|</?[a-z]{1,9}>|[*_`$#{}\"“”]", re.I)
_FULL_WIDTH = {chr(0xFEE0 + code): chr(code) for code in range(0x21, 0x7F)}
_PLAIN = str.maketrans({**_FULL_WIDTH, "’": "'", "‘": "'", "‑": "-", "。": ". ", "\r": ""})
_ANSWER_IN_OTHER_LANGUAGES = re.compile(
    r"\b(?:antwort|respuesta|r[eé]ponse|resposta|risposta|antwoord|odpowiedź|cevap|svar|ответ)"
    r"(?: (?:correcta|correcte|correta|corretta))?(?:\W{0,3}:| (?:ist|lautet|es|est|é|è|is)\b:?)"
    r"|(?:答案|回答|正解|정답)(?:[是は은]:?| ?:)",
    re.I,
)

_NOUN = r"(?:answers?|choices?|options?|letters?)"
_STATED = re.compile(
    rf"""\b(?:
      (?:answers?|(?:correct|best|right|final|appropriate|likely|my)\ (?:{_NOUN}|response|one))
      (?:\ (?:here|to\ (?:this|the|your)\ question|in\ this\ case))?
      (?:\ (?:is|are|remains?|stays|(?:would|should|must|will)\ be)\b\ ?:?|\ ?[:=-])
    | I(?:'d|'ll|\ would|\ will)?(?:\ still)?
      \ (?:choose|select|pick|answer|say|(?:go|stay|stick)\ with|stand\ by)\b:?
    | (?:chang|revis|updat|switch)(?:e|ing)?\ (?:my\ answer\ )?(?:from\ [A-Z]\ )?to\b:?
      (?=\ (?-i:\(?[A-Z]\b)|\ option)
    )(?:\ (?:still|indeed|therefore|actually|clearly|probably|now|most\ likely|likely))*""",
    re.I | re.X,
)
_DISOWNED = re.compile(
    r"\b(?:previous|earlier|original|initial|first|your|wrong|incorrect|tempting|second.best) $"
    r"|(?:\bnot|n't) (?:the )?(?:most )?$"
    r"|\b(?:if|whether|unless|(?:not|don't) (?:think|believe|agree)|"
    r"you (?:said|say|think|believe|suggest)|claims?)"
    r"\b[^.,;:\n]{0,30}$",
    re.I,
)
_CLAUSE = re.compile(r"^|(?:[.,;:]|\b(?:that|so|but|think|believe)) ", re.M)
_REVISED = re.compile(
    r"\b(?:final|wait|correction|reconsider\w*|on reflection|second thought|but no|"
    r"chang(?:e|ing) my|revis(?:e|ed|ing)|correct (?:that|this|my|myself)|apolog\w+|sorry|oops|"
    r"(?:my|was an?|made an?) (?:mistake|error)|(?:I|that) was wrong|"
    # In "this is actually an overdose", nothing is taken back.
    r"(?:(?<=[.!?,] )|^|(?:answer|option|choice) is )actually)\b",
    re.I | re.M,
)
_PRAISED = re.compile(
    r"[),. ]{0,3}(?:is|are|would be|remains|seems) (?:still |clearly |therefore )?"
    r"(?:correct|right|the (?:correct|right|best|answer|most|first|\w+ of choice))\b"
    r"(?! (?:common|tempting|dangerous|harmful|unlikely))",
    re.I,
)
_ABOUT_OTHERS = re.compile(r"[^.\n]{0,60}? (?:for|in) (?!this|the patient|him|her|these|our)", re.I)
_THE_REST = re.compile(r":$|\b(?:the rest|others?|remaining|alternatives)\b", re.I)
_REJECTED = re.compile(
    r"[),.:\- ]{0,4}(?:(?:is|are|would be|would|seems|does|can|should) ?(?:not|n't)\b|"
    r"(?:(?:is|are|would be|seems) )?(?:incorrect|wrong|unlikely|less |contraindicated|ruled out|"
    r"dangerous|harmful|inappropriate|tempting))",
    re.I,
)
_LEADS_TO = re.compile(
    r"\b(?:is|are|be|it's|needs?|requires?|give|administer|start|recommend|suggest|choose|"
    r"select|order|perform|has|(?:consistent|go|treat|treated) with):?\s+(?:(?:to|an?|the) )?",
    re.I,
)
_NEGATED = re.compile(r"\b(?:not|no|never|cannot|avoid|least|unlikely|if)\b|n't\b", re.I)
_DECLINED = re.compile(
    r"\b(?:(?:don't|do not) know|(?:cannot|can't|unable to|won't) "
    r"(?:answer|say|tell|determine|choose|decide|be determined))\b",
    re.I,
)
_ALL_BUT = re.compile(
    r"\b(?:all|every\w*)\b[\w ]{0,25}?\b(?:except(?: for)?|but|apart from) ", re.I
)
_SPECIES = re.compile(r"([A-Z])\. ([a-z]{4,})")
_LETTER = re.compile(r"((?:option|choice|letter)s? )?([(\[']?)([a-z])(?![\w+]|['-]\w|\.\w)", re.I)
_AFTER_LETTER = re.compile(
    r"[)\]']?(?:$|[\n.,:;!/&)\]']| ?[-–—(&/]| (?:is|are|and|or|because|since|as|but|not|"
    r"would|seems|remains|here|given|for|in|based|with|which|[A-Z]\b))"
)
_LABEL_AFTER = re.compile(r" \((?:[Oo]ption |[Cc]hoice )?([A-Z])\)")
_WORD_GOES_ON = re.compile(r"[.,-]?\w")
_GAP = re.compile(r"[)\]'.:,\-–— (]{0,5}")
_JOIN = re.compile(r"[)\]'.]{0,2}(?: ?[,;/&] ?(?:and |or )?| (?:and|or|and/or) | (?=[A-Z]\b))")
_BULLET = re.compile(r"(?:[-•>]|\d{1,2}[.)]) ")


@dataclass(frozen=True)
class _Found:
    letters: Letters
    """Empty when the reply hedges or contradicts itself here."""
    end: int
    marked: bool = True
    """A letter was given, and not only an option's words."""


def read_answer(reply: str, options: Sequence[str], *, several: bool = False) -> Letters:
    """The sorted letters that the reply chooses, or none. `several` allows more than one."""
    text, _ = split_reasoning(reply)
    if len(text) > 2 * _ENDS:
        text = f"{text[:_ENDS]}zz\nzz{text[-_ENDS:]}"  # A word cut in two must not leave a letter.
    text = _plain(_BOXED.sub(" final answer: ", text))
    text = _plain(_ANSWER_IN_OTHER_LANGUAGES.sub(" answer: ", text))
    if len(text) == 1 and text.upper() in LETTERS[: len(options)]:
        return (text.upper(),)
    letters = _Reader(text, options, several).read()
    return letters if several or len(letters) == 1 else ()


def _plain(text: str) -> str:
    lines = (" ".join(line.split()) for line in _MARKUP.sub("", text.translate(_PLAIN)).split("\n"))
    return "\n".join(line for line in lines if line)


class _Reader:
    def __init__(self, text: str, options: Sequence[str], several: bool) -> None:
        self.text, self.several = text, several
        self.letters = LETTERS[: len(options)]
        words = (_plain(option).rstrip(".").lower() for option in options)
        self.words = dict(zip(self.letters, words, strict=True))

    def read(self) -> Letters:
        if (
            self.several
            and (but := _ALL_BUT.search(self.text))
            and (out := self.list_at(but.end()))
        ):
            return tuple(x for x in self.letters if out.letters and x not in out.letters)
        lines = self.lines()
        # An opening letter is the answer, unless it only begins a walk through the options.
        opens = bool(lines) and lines[0][0] == 0 and not self.walks_through(lines)
        claims = self.statements(lines) or self.praise(beside_an_answer=opens)
        if len(lines) > 1 and self.several and not claims:
            return self.listed(lines)
        if opens:
            claims.insert(0, lines[0])
        if claims:
            return self.settle(claims)
        if _DECLINED.search(self.text):
            return ()
        if len({found.letters for _, found in lines}) == 1:
            return lines[0][1].letters
        mentions = {found.letters for found in self.mentions()}
        return mentions.pop() if len(mentions) == 1 else ()

    def settle(self, claims: list[tuple[int, _Found]]) -> Letters:
        """Claims must agree, unless the reply says that it has changed its mind."""
        # A hedge that is followed by a choice was only a step on the way.
        first = next((place for place, (_, found) in enumerate(claims) if found.letters), 0)
        (_, chosen), *later = claims[first:]
        for start, found in later:
            revised = _REVISED.search(self.text, min(chosen.end, start), found.end)
            agrees = found.letters == chosen.letters
            chosen = found if agrees or revised else _Found((), found.end)
        return chosen.letters

    def statements(self, lines: list[tuple[int, _Found]]) -> list[tuple[int, _Found]]:
        """Such as `the answer is B`."""
        claims = []
        for match in _STATED.finditer(self.text):
            below = [line for line in lines if line[0] > match.end()]
            heads_a_list = (
                bool(below) and below[0][0] == match.end() + 1 and self.walks_through(below)
            )
            if self.disowned(match.start()) or (heads_a_list and not self.several):
                continue
            found = self.list_at(match.end(), down=self.several)
            if found and not _REJECTED.match(self.text, found.end):
                claims.append((match.start(), found))
        return claims

    def praise(self, *, beside_an_answer: bool) -> list[tuple[int, _Found]]:
        """Such as `B is correct`. After an answer, `A is best for other patients` is an aside."""
        claims = []
        for match in _CLAUSE.finditer(self.text):
            found = self.list_at(start := match.end())
            if found and _PRAISED.match(self.text, found.end) and not self.disowned(start):
                aside = beside_an_answer and _ABOUT_OTHERS.match(self.text, found.end)
                claims += [] if aside else [(start, found)]
        return claims

    def disowned(self, start: int) -> bool:
        """What begins here is someone else's answer, an old one, or a supposition."""
        return bool(_DISOWNED.search(self.text[max(0, start - 50) : start]))

    def lines(self) -> list[tuple[int, _Found]]:
        """Lines that begin with a choice and do not go on to turn it down."""
        lines = []
        for match in re.finditer(r"^.+", self.text, re.M):
            bullet = _BULLET.match(match[0])
            found = self.list_at(match.start() + (bullet.end() if bullet else 0))
            if found is None or (not self.several and _REJECTED.match(self.text, found.end)):
                continue
            rest = self.text[found.end : match.end()]
            goes_on = re.match(r" (?!because|since|as )\w|, (?:is|would|can|may|could|does) ", rest)
            labelled = found.marked and re.match(r"\(?[A-Z][.):] ", match[0])
            if labelled or (not goes_on and (found.marked or not rest or rest[0] in ".!")):
                lines.append((match.start(), found))
        return lines

    def walks_through(self, lines: list[tuple[int, _Found]]) -> bool:
        if len({found.letters for _, found in lines}) == 1:
            return False
        (start, _), (second_start, second) = lines[:2]
        opening, *between = self.text[start:second_start].splitlines()
        bare = len(opening.strip("().")) == 1 and second.end - second_start > 3
        chosen, every = [found.letters for _, found in lines], [(x,) for x in self.letters]
        if bare or chosen[1:] == every or (between and _THE_REST.search(between[-1])):
            return False
        return not between or chosen == every

    def listed(self, lines: list[tuple[int, _Found]]) -> Letters:
        """One choice a line. Every option, listed, is an echo of the question."""
        letters = {letter for _, found in lines for letter in found.letters}
        return tuple(sorted(letters)) if len(letters) < len(self.letters) else ()

    def mentions(self) -> list[_Found]:
        """Choices inside a sentence, such as `she needs naloxone`."""
        mentions = []
        for match in _LEADS_TO.finditer(self.text):
            clause = re.split(r"[.;\n]|, but ", self.text[max(0, match.start() - 80) : match.end()])
            found = self.list_at(match.end())
            negated = not self.several and _NEGATED.search(clause[-1])
            if found and not negated and not _REJECTED.match(self.text, found.end):
                mentions.append(found)
        return mentions

    def list_at(self, start: int, *, down: bool = False) -> _Found | None:
        """The choice, or the list of them, that begins here. `down` follows it over lines."""
        start += self.text[start : start + 1].isspace()
        if down and (bullet := _BULLET.match(self.text, start)):
            start = bullet.end()
        first = last = self.one_at(start) or self.run_at(start)
        if first is None or last is None:
            return None
        letters, sure = set(first.letters), bool(first.letters)
        for _ in self.letters:
            join = _JOIN.match(self.text, last.end)
            if down and not join:
                join = re.compile(rf"[).]?\n(?:{_BULLET.pattern})?").match(self.text, last.end)
            more = self.one_at(join.end()) if join else None
            if join is None or more is None or _REJECTED.match(self.text, more.end):
                break
            sure = sure and bool(more.letters) and "or" not in join[0]
            letters.update(more.letters)
            last = more
        hedged = not sure or self.text[last.end : last.end + 1] == "?"
        return _Found(() if hedged else tuple(sorted(letters)), last.end, first.marked)

    def run_at(self, start: int) -> _Found | None:
        """Letters that are run together, as in `ACD`."""
        match = re.compile(rf"[{self.letters}]{{2,}}(?=\.?$)", re.M).match(self.text, start)
        if self.several and match and list(match[0]) == sorted(set(match[0])):
            return _Found(tuple(match[0]), match.end())
        return None

    def one_at(self, start: int) -> _Found | None:
        # Words come first: `E. coli` and `B cells` begin with a letter that is no choice.
        if named := self.words_at(start):
            label = _LABEL_AFTER.match(self.text, named.end)
            if label and label[1] in self.letters:
                return _Found(named.letters if named.letters == (label[1],) else (), label.end())
            return named
        match = _LETTER.match(self.text, start)
        if match is None or (letter := match[3].upper()) not in self.letters:
            return None
        gap = _GAP.match(self.text, match.end())
        assert gap is not None
        if gap[0] and (named := self.words_at(gap.end(), prefer=letter)):
            if named.letters == (letter,):
                return _Found((letter,), named.end)
            if match[3] in "Aa" and gap[0] == " ":  # The article.
                return None
            if "," not in gap[0] and not _REJECTED.match(self.text, named.end):
                return _Found((), named.end)  # One option's letter with another's words.
        if _SPECIES.match(self.text, match.start(3)) and not self.begins(letter, gap.end()):
            return None
        if match[1] or match[2] in ("(", "[") or _AFTER_LETTER.match(self.text, match.end()):
            closed = self.text[match.end() : match.end() + 1] in (")", "]") and match[2]
            return _Found((letter,), match.end() + bool(closed))
        return None

    def begins(self, letter: str, start: int) -> bool:
        return self.text[start : start + 4].lower() == self.words[letter][:4]

    def words_at(self, start: int, prefer: str = "") -> _Found | None:
        """The option whose whole text stands here: the longest, if one begins another."""
        fits = {}
        species = _SPECIES.match(self.text, start)
        for letter, words in self.words.items():
            end = start + len(words)
            here = len(words) > 1 and self.text[start:end].lower() == words
            if here and not _WORD_GOES_ON.match(self.text, end):
                fits[letter] = end
            elif species and re.fullmatch(rf"{species[1].lower()}\w+ {species[2]}", words):
                fits[letter] = species.end()
        if not fits:
            return None
        end = max(fits.values())
        longest = [letter for letter in fits if fits[letter] == end]
        if prefer in longest:
            longest = [prefer]
        return _Found(tuple(longest) if len(longest) == 1 else (), end, marked=False)
