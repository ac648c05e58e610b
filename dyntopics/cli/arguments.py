"""The argument parser: subcommands and their options."""

import shlex
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    RawDescriptionHelpFormatter,
)
from pathlib import Path
from typing import NoReturn

from dyntopics import __version__
from dyntopics._utils.messages import Argument

OPTIONS_BY_PARAMETER = {
    name: "--" + name.replace("_", "-")
    for name in (
        *("text", "time", "period", "day_first", "encoding", "undated", "outliers", "sheet"),
        *("vocabulary", "metadata", "stop_words", "drop", "stem", "phrases", "passage_words"),
        *("min_documents", "max_share", "max_words", "model", "topics", "inference", "window"),
        *("checkpoint", "coordinator", "processes", "accept_gaps", "seed", "device", "progress"),
        "title",
    )
} | {"max_topics": "--topics", "groups": "--group", "by": "--group"}
"""The option that sets each parameter of the Python API."""
EXAMPLES = {
    "demo": ["demo --out demo-results"],
    "fit": [
        "fit speeches.csv --text text --time date --period year --out results",
        "fit letters/ --model plsa --topics 20 --passage-words 200 --out quick",
        "fit corpus.ldac --time dates.txt --vocabulary words.txt --out results",
        "fit january.csv --period day --window 7 --out stream",
    ],
    "update": ["update stream today.csv"],
    "report": [
        'report results --name 3="Health care" --group party --figures pdf',
        "report results --merge 2,5 --out merged",
    ],
    "score": ["score results new.csv --out scores.csv"],
}


class OneLineErrorParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"dyntopics: {message}. See {self.prog} --help.\n")


def format_argument(argument: Argument) -> str:
    """Return the option equivalent to `argument`, or its Python spelling if there is none."""
    option = OPTIONS_BY_PARAMETER.get(argument.name)
    match argument:
        case _ if option is None:
            return str(argument)
        case ("day_first", False):
            return "--month-first"
        case ("progress", False):
            return "--no-progress"
        case ("stop_words", None):
            return f"{option} none"
        case (_, None | False):  # no option passes these values
            return str(argument)
        case (_, value) if value is ... or value is True:
            return option
        case ("drop" | "metadata", [*values]):
            return shlex.join([option, *map(str, values)])
        case ("text" | "groups", [*values]):
            return " ".join(shlex.join([option, str(value)]) for value in values)
    return shlex.join([option, str(argument.value)])


def _parse_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError as error:
        raise ArgumentTypeError(
            f"cannot expand ~ in {text}; for a file name, use ./{text}"
        ) from error


def _add_reading_options(command: ArgumentParser, is_fit: bool) -> None:
    """Add FILE and the reading options. Commands other than `fit` default to the saved options."""
    command.add_argument(
        "input_path",
        type=_parse_path,
        metavar="FILE",
        help="a table (CSV, TSV, Excel, JSON Lines, Parquet), a bibliography (RIS, Web of Science, "
        "BibTeX), a directory of dated text files, or counts (LDA-C, DTM, UCI, Matrix Market)",
    )
    group = command.add_argument_group("reading" if is_fit else "reading (default: as in fit)")
    add_option = group.add_argument
    add_option(
        "--text",
        action="append",
        metavar="COLUMN",
        help="the name or number of the column of texts; repeat it to join several"
        + is_fit * " (default: text)",
    )
    add_option(
        "--time",
        metavar="COLUMN",
        help=f"the column of times{is_fit * ' (default: date)'}; for counts, a file of them",
    )
    date_order = group.add_mutually_exclusive_group()
    for name, value, interpretation in (("day", True, "1 February"), ("month", False, "2 January")):
        help_text = f"read 01/02/2020 as {interpretation}"
        date_order.add_argument(
            f"--{name}-first", dest="day_first", action="store_const", const=value, help=help_text
        )
    add_option("--encoding", metavar="NAME", help="such as utf-8 or cp1252 (default: detected)")
    add_option("--undated", choices=("error", "drop"), help="for rows without a valid time")
    add_option(
        "--outliers", choices=("error", "keep", "drop"), help="for times far from all others"
    )
    add_option("--sheet", metavar="NAME", help="the sheet of a workbook")
    add_option("--vocabulary", metavar="FILE", help="for counts: a file with a word on each line")
    add_option(
        "--metadata", nargs="*", metavar="COLUMN", help="the other columns to keep (default: all)"
    )
    if is_fit:
        add_option(
            "--period",
            help='hour, day, week, month, quarter, year or such as "10 years" (default: chosen)',
        )


def _add_vocabulary_options(command: ArgumentParser) -> None:
    add_option = command.add_argument_group("words").add_argument
    add_option(
        "--stop-words",
        metavar="SOURCE",
        help="a language, a .txt file, or none (default: detected)",
    )
    add_option("--drop", nargs="+", action="extend", metavar="WORD", help="more words to leave out")
    add_option(
        "--stem", nargs="?", const=True, metavar="LANGUAGE", help="join the forms of each word"
    )
    add_option(
        "--phrases", action="store_const", const=True, help="join common phrases: health_care"
    )
    add_option(
        "--passage-words", type=int, metavar="N", help="cut documents into passages of N words"
    )
    add_option(
        "--min-documents", type=int, metavar="N", help="drop words in fewer documents (default: 5)"
    )
    add_option(
        "--max-share", type=float, metavar="SHARE", help="drop words in more of the documents"
    )
    add_option("--max-words", type=int, metavar="N", help="keep only the N most frequent words")


def _add_model_options(command: ArgumentParser) -> None:
    add_option = command.add_argument_group("model").add_argument
    add_option(
        "--model",
        default="dhngg",
        help="dhngg (the default), dhdp, hdp, lda, plsa, dtm, or a TOML file",
    )
    add_option(
        "--topics", type=int, metavar="N", help="a named model's number of topics, or its cap"
    )
    add_option("--inference", help="map, mcmc, svi, nuts, or a TOML file")
    add_option("--window", type=int, metavar="N", help="start a stream that fits N periods at once")


def _add_distributed_options(command: ArgumentParser) -> None:
    add_option = command.add_argument_group("long runs and several hosts").add_argument
    add_option(
        "--checkpoint",
        type=_parse_path,
        metavar="DIR",
        help="save checkpoints here, and resume from them",
    )
    add_option(
        "--coordinator", metavar="HOST:PORT", help="the address of process 0, or auto under Slurm"
    )
    add_option("--processes", type=int, metavar="N", help="the number of processes")
    add_option(
        "--process",
        type=int,
        metavar="I",
        help="this process's index, which replaces {process} in FILE",
    )


def build_parser() -> ArgumentParser:
    parser = OneLineErrorParser(prog="dyntopics", description="Topics that change over time.")
    parser.add_argument("--version", action="version", version=f"dyntopics {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str, takes_directory: bool = False) -> ArgumentParser:
        examples = "examples:" + "".join(f"\n  dyntopics {line}" for line in EXAMPLES[name])
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=examples,
            formatter_class=RawDescriptionHelpFormatter,
        )
        if takes_directory:
            subparser.add_argument(
                "directory", type=_parse_path, metavar="DIR", help="an output directory of fit"
            )
        return subparser

    demo = add_command(
        "demo", "fit State of the Union paragraphs since 1946, and write their report"
    )
    demo.add_argument(
        "--out",
        dest="output_path",
        type=_parse_path,
        metavar="DIR",
        help="(default: dyntopics-demo, or -2 ...)",
    )
    fit = add_command("fit", "fit dated texts, and write the report, the tables and the model")
    fit.add_argument(
        "--out",
        dest="output_path",
        type=_parse_path,
        required=True,
        metavar="DIR",
        help="the output directory",
    )
    _add_reading_options(fit, is_fit=True)
    _add_vocabulary_options(fit)
    _add_model_options(fit)
    _add_distributed_options(fit)
    update = add_command(
        "update", "add documents to a stream that fit --window has started", takes_directory=True
    )
    _add_reading_options(update, is_fit=False)
    report = add_command(
        "report",
        "write the report again, perhaps with your labels and figures",
        takes_directory=True,
    )
    add_option = report.add_argument
    add_option(
        "--name",
        dest="labels",
        action="append",
        default=[],
        metavar="ID=LABEL",
        help="label a topic",
    )
    add_option(
        "--merge",
        dest="merges",
        action="append",
        default=[],
        metavar="ID,ID",
        help="join topics; needs --out",
    )
    add_option(
        "--figures",
        dest="figure_format",
        choices=("pdf", "svg", "png"),
        help="also write figures, with their tables",
    )
    add_option(
        "--out",
        dest="output_path",
        type=_parse_path,
        metavar="DIR",
        help="write to another directory, and leave this one unchanged",
    )
    score = add_command(
        "score", "give new documents' topics under a fitted model, as CSV", takes_directory=True
    )
    score.add_argument(
        "--out",
        dest="output_path",
        type=_parse_path,
        metavar="CSV",
        help="(default: standard output)",
    )
    _add_reading_options(score, is_fit=False)
    for command_parser in (fit, update, report):
        help_text = "give each topic's shares by this column"
        command_parser.add_argument(
            "--group", dest="groups", action="append", metavar="COLUMN", help=help_text
        )
        command_parser.add_argument("--title", help="the report's title")
    for command_parser in (fit, update):
        help_text = "let any row advance a stream to its period, however far ahead"
        command_parser.add_argument("--accept-gaps", action="store_true", help=help_text)
    for command_parser in (demo, fit, report, score):
        command_parser.add_argument(
            "--overwrite", action="store_true", help="replace existing output"
        )
    for command_parser in (demo, fit):
        command_parser.add_argument(
            "--seed", type=int, default=0, help="the random seed (default: 0)"
        )
    for command_parser in (demo, fit, update):
        command_parser.add_argument(
            "--device",
            help="cpu, gpu, tpu, or such as gpu:1 (default: all devices of the best kind)",
        )
        help_text = "show the time remaining (default: in a terminal)"
        command_parser.add_argument("--progress", action=BooleanOptionalAction, help=help_text)
    return parser
