"""Bring text into the form in which a model spells it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from arpa_io.errors import InputError, reject_bare_string
from arpa_io.model import Model
from arpa_io.spelling.prose import Prose
from arpa_io.spelling.style import Style, fit_tokenizer, is_tag, known_tag, shared_style
from arpa_io.spelling.unspaced import UnspacedSplitter
from arpa_io.support.arrays import MISSING
from arpa_io.support.files import FilePath
from arpa_io.text.normalizing import Case, fold_case, normalize
from arpa_io.text.tokenizers import Tokenizer, join_letters, space_letters, tokenizer

_SENTENCE_MARKS = re.compile(r"</?[sS]>(?:[ \t]*</?[sS]>)*[ \t]*")


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """A function from a block of lines to its sentences as tokens, one a line. It pickles."""

    case: Case | None = None
    strip_punctuation: bool = False
    # The spelling of each tag that is a word, such as [contact], keyed by its lower-case form.
    tags: Mapping[str, str] = field(default_factory=dict)
    cut: Tokenizer | None = None
    boundary: str | None = None  # If set, words are cut into letters, with this between words.
    splitter: UnspacedSplitter | None = None  # For `read_corpus`, which sees a whole file.
    prose: Prose | None = None  # For `read_corpus` too, since it must come before the splitter.

    @classmethod
    def of(
        cls,
        *,
        tokens: FilePath | Tokenizer | None = None,
        case: Case | None = None,
        strip_punctuation: bool = False,
        prose: bool = False,
        language: str | None = None,
        like: Sequence[Model] = (),
    ) -> "Spelling":
        """Follow the options, and the models in `like` in whatever they leave open."""
        if case not in (None, "lower", "upper"):
            raise InputError(f"there is no case {case!r}", "Choose lower or upper")
        if language and not prose:
            raise InputError("only prose needs a language", "Add --prose (prose=True in Python)")
        style = shared_style(like)
        if style.letters == "subword" and tokens is None:
            remedy = "Give its SentencePiece model with --tokens (tokens= in Python)"
            raise InputError("the model to follow is made of subwords", remedy)
        if style.token_ids and tokens and tokens != "word":
            cutter = tokens if callable(tokens) else tokenizer(tokens)
            style, tokens = fit_tokenizer(like[0], style, cutter)
        case = case or style.only_case or ("lower" if prose and not style.case else None)
        # Text that is in letters or pieces already needs its marks, such as | and ▁.
        if like and not (tokens == "word" and style.letters in ("char", "subword")):
            strip_punctuation |= not style.punctuated
        cut = boundary = splitter = None
        if style.boundary and style.unspaced != "word" and tokens in (None, "char"):
            boundary = style.boundary
        elif tokens or style.unspaced == "char":
            cut = tokens if callable(tokens) else tokenizer(tokens or "mixed")
        else:
            splitter = splitter_for(like, joins_characters=style.unspaced == "word")
        tags = {tag.lower(): tag for model in like for tag in _tags(model, style)}
        return cls(
            case=case,
            strip_punctuation=strip_punctuation,
            tags=tags,
            cut=cut,
            boundary=boundary,
            splitter=splitter,
            prose=Prose(language=language, tags=tags) if prose else None,
        )

    def __call__(self, lines: str) -> str:
        lines = _without_sentence_marks(lines)
        if self.boundary:
            lines = join_letters(lines, self.boundary)
        if self.case or self.strip_punctuation:
            lines = normalize(
                lines,
                case=self.case,
                keep_marks=not self.strip_punctuation,
                known_tag=lambda tag: self.tags.get(tag.lower()),
            )
        if self.boundary:
            return space_letters(lines, self.boundary)
        return self.cut(lines) if self.cut else lines


def splitter_for(models: Sequence[Model], *, joins_characters: bool = False) -> UnspacedSplitter:
    """Split by the model with the most unspaced words, or into characters if none has any."""
    of_words = (model for model in models if Style.of(model).unspaced == "word")
    largest = max(of_words, key=lambda model: model.counts[0], default=None)
    return UnspacedSplitter(largest, joins_characters)


def in_case_of(model: Model, words: Iterable[str], name: str) -> list[str]:
    """Put words in the model's letter case, if it has just one. Known words and tags stay."""
    reject_bare_string(words, name)
    words, case = list(words), Style.of(model).only_case
    if not case:
        return words
    return [
        fold_case(word, case) if found == MISSING and not is_tag(word) else word
        for word, found in zip(words, model.vocabulary.ids(words).tolist(), strict=True)
    ]


def _tags(model: Model, style: Style) -> list[str]:
    return [word for word in model.vocabulary if is_tag(word) and known_tag(model, style, word)]


def _without_sentence_marks(lines: str) -> str:
    """Drop `<s>` and `</s>` at a line's ends, and start a new line for any in between."""
    if "<" not in lines:
        return lines
    marked = _SENTENCE_MARKS.sub("\0", "\n" + lines.replace("\0", " "))
    return re.sub(r"\n[ \t]*\0", "\n", marked)[1:].replace("\0\n", "\n").replace("\0", "\n")
