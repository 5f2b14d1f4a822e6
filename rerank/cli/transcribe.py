"""`rerank transcribe`."""

import os
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arpa_io.errors import InputError
from arpa_io.support.limits import MAX_CTC_BEAM
from rerank.cli.output import text_output
from rerank.cli.reranker_options import RerankerOptions, reranker_options
from rerank.cli.word_options import LAYOUTS, SUBTITLES, TIMED, check_layout, words_option
from rerank.decoders import ctc_model, pocketsphinx, whisper
from rerank.lists import emissions

if TYPE_CHECKING:
    from rerank.transcription import Decoder


@click.command("transcribe")
@click.argument("paths", metavar="AUDIO...", nargs=-1, required=True)
@click.option(
    "--decoder",
    type=click.Choice(["pocketsphinx", "whisper", "ctc"]),
    default="pocketsphinx",
    show_default=True,
    help="PocketSphinx is small and knows US English. Whisper is far more accurate, "
    "and so is a CTC model such as wav2vec2.",
)
@click.option(
    "--model",
    metavar="NAME",
    help=f"A name or folder. [default: {whisper.DEFAULT_MODEL} or {ctc_model.DEFAULT_MODEL}]",
)
@click.option("--language", metavar="CODE", help="Whisper: such as en or zh. [default: detected]")
@click.option("--device", metavar="NAME", help="Such as cpu. [default: a GPU, if any]")
@click.option(
    "--beam",
    type=click.IntRange(1, MAX_CTC_BEAM),
    help=f"CTC: how many prefixes the search keeps. [default: {emissions.DEFAULT_BEAM}]",
)
@click.option(
    "--nbest",
    type=click.IntRange(1, 1000),
    help=f"The most hypotheses in a list. [default: {pocketsphinx.DEFAULT_NBEST} for PocketSphinx, "
    f"{whisper.DEFAULT_BEAMS} for Whisper, {emissions.DEFAULT_NBEST} for CTC]",
)
@reranker_options()
@click.option(
    "--save-nbest", metavar="FILE", help="Also write the lists as JSON Lines, to tune on."
)
@click.option(
    "--to",
    type=click.Choice(LAYOUTS),
    default="text",
    show_default=True,
    help="id and words; sclite's trn; a JSON object with both; sclite's timed words; or subtitles.",
)
@words_option
@click.option("-o", "--output", metavar="FILE", default="-", help="Write to this file.")
def command(
    paths: tuple[str, ...],
    decoder: str,
    model: str | None,
    language: str | None,
    device: str | None,
    beam: int | None,
    nbest: int | None,
    reranking: RerankerOptions,
    save_nbest: str | None,
    to: str,
    words: bool,
    output: str,
) -> None:
    """Decode audio files, rerank their lists, and write a line for each file.

    Audio may have any rate, channel count and length; - is a WAV stream. With no model or
    weights, the text is the decoder's own.

    \b
      rerank transcribe a.wav b.flac --lm domain.arpa
      rerank transcribe dev/*.wav --decoder whisper --save-nbest dev.jsonl
      rerank transcribe talk.flac --decoder ctc --lm domain.arpa
    """
    from rerank.formats.jsonl import as_record
    from rerank.ranking.word_writers import format_words
    from rerank.ranking.writers import format_texts, json_line
    from rerank.transcription import transcribe_all

    if decoder == "pocketsphinx" and (model or device or (language or "en").lower() != "en"):
        raise click.UsageError("--model, --language and --device need --decoder whisper or ctc.")
    if decoder == "ctc" and language:
        raise click.UsageError("A CTC model has no --language. Choose a --model that knows it.")
    if decoder != "ctc" and beam:
        raise click.UsageError("--beam needs --decoder ctc.")
    if save_nbest and Path(save_nbest).resolve() == Path(output).resolve():
        raise click.UsageError("--save-nbest and --output must be different files.")
    check_layout(to, output, words)
    if to in SUBTITLES and len(paths) > 1:
        raise click.UsageError("Subtitles are for one file. Give one at a time, or use --to ctm.")
    outputs = [output, save_nbest] if save_nbest else [output]
    for target in outputs:
        _refuse_replacing_audio(target)
    inputs = [*paths, *reranking.files]
    with ExitStack() as files:
        write = files.enter_context(text_output(output, inputs=inputs))
        save = files.enter_context(text_output(save_nbest, inputs=inputs)) if save_nbest else None
        has_models = reranking.lm or reranking.weights
        reranker = reranking.build(outputs=outputs) if has_models else None
        chosen = _open_decoder(decoder, model, language, device, beam, nbest)
        if reranking.given and not has_models:
            own = chosen.language_model() if isinstance(chosen, ctc_model.CTCModel) else None
            reranker = replace(reranking, lm=[str(own)] if own else []).build(outputs=outputs)
        for id, text, segments in transcribe_all(paths, reranker=reranker, decoder=chosen):
            with_words = words or to in TIMED
            write(format_words(segments, to) if with_words else format_texts([(id, text)], to))
            if save:
                save("".join(json_line(as_record(segment.nbest)) for segment in segments))


def _refuse_replacing_audio(target: str) -> None:
    """Catch `--save-nbest *.wav`, in which the shell makes the first recording the output."""
    from rerank.decoders.audio import is_audio

    if is_audio(target):
        raise InputError("the output would replace an audio file", "Write to another path", target)


def _open_decoder(
    name: str,
    model: str | None,
    language: str | None,
    device: str | None,
    beam: int | None,
    nbest: int | None,
) -> "Decoder":
    if name == "pocketsphinx":
        return pocketsphinx.PocketSphinx(nbest=nbest or pocketsphinx.DEFAULT_NBEST)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if name == "ctc":
        for library in "TRANSFORMERS", "HF_HUB":  # They would warn of files that are not needed.
            os.environ.setdefault(f"{library}_VERBOSITY", "error")
        return ctc_model.CTCModel(
            model or ctc_model.DEFAULT_MODEL,
            beam=beam or emissions.DEFAULT_BEAM,
            nbest=nbest or emissions.DEFAULT_NBEST,
            device=device,
        )
    return whisper.Whisper(
        model or whisper.DEFAULT_MODEL,
        language=language,
        device=device,
        nbest=nbest or whisper.DEFAULT_BEAMS,
    )
