"""Started as: parsers.py --depth 3 --amp"""

import argparse
import dataclasses
import sys

import click
import fire
import simple_parsing
import tyro
from absl import flags

assert sys.argv[1:] == ["--depth", "3", "--amp"]

shared = argparse.ArgumentParser(add_help=False)
shared.add_argument("-d", "--depth", type=int, default=1)
parser = argparse.ArgumentParser(parents=[shared])
group = parser.add_argument_group("speed")
group.add_argument("--amp", action="store_true")
group.add_argument("--no-pin", dest="pin", action="store_false")
parser.add_argument("--sizes", nargs="+", type=int, default=[1])
parser.add_argument("--tag", action="append")
parser.add_argument("--rate", type=float, default="0.5")
parser.add_argument("--sync", action=argparse.BooleanOptionalAction, default=True)
parser.set_defaults(extra="kept")
args = parser.parse_args()
assert (args.depth, args.amp, args.pin, args.sizes, args.rate, args.extra) == (3, True, True, [1], 0.5, "kept")
args, rest = parser.parse_known_args(["--siz", "2", "-3", "--tag=a", "--tag", "b", "--no-sync", "--other", "-d", "4"])
assert (args.sizes, args.tag, args.sync, args.depth, rest) == ([2, -3], ["a", "b"], False, 4, ["--other"])
assert parser.parse_args([], argparse.Namespace(depth=9)).depth == 9 and "amp" in args

commands = argparse.ArgumentParser()
training = commands.add_subparsers(dest="command").add_parser("train")
training.add_argument("data")
training.add_argument("opts", nargs=argparse.REMAINDER)
assert vars(commands.parse_args(["train", "x", "A", "1"])) == {"command": "train", "data": "x", "opts": ["A", "1"]}


def train(depth=1, amp=False, name="run"):
    return depth, amp, name


assert fire.Fire(train) == (3, True, "run")
assert fire.Fire({"train": train}, ["train", "5", "--name=x"]) == (5, False, "x")


@click.command()
@click.option("--depth", "-d", default=1)
@click.option("--amp/--no-amp", default=False)
@click.option("--norm", type=click.Choice(["batch", "group"]), default="batch")
@click.option("--dry-run", is_flag=True)
def command(depth, amp, norm, dry_run):
    return depth, amp, norm, dry_run


assert command(standalone_mode=False) == (3, True, "batch", False)


@dataclasses.dataclass
class Inner:
    width: int = 2


@dataclasses.dataclass
class Options:
    depth: int = 1
    amp: bool = False
    inner: Inner = dataclasses.field(default_factory=Inner)


assert dataclasses.asdict(tyro.cli(Options)) == {"depth": 3, "amp": True, "inner": {"width": 2}}
assert tyro.cli(Options, args=["--inner.width", "4"]).inner.width == 4
assert simple_parsing.parse(Options).depth == 3

flags.DEFINE_integer("depth", 1, "")
amp = flags.DEFINE_bool("amp", False, "")
flags.DEFINE_enum("norm", "batch", ["batch", "group"], "")
flags.FLAGS(sys.argv)
assert (flags.FLAGS.depth, amp.value, flags.FLAGS.norm) == (3, True, "batch")
