"""Seeds one of the fuzzers in fuzz/ and runs it. It needs a nightly Rust and cargo-fuzz."""

import argparse
import os
import shutil

from scripts.release.stored import STORED, images
from scripts.toolkit import ROOT

FUZZ = ROOT / "fuzz"
STAMP = b'{"size":1,"modified":{"secs_since_epoch":2,"nanos_since_epoch":3},"inode":4}'
INPUTS = b'{"files":[%s],"folder":{"Unix":[47]}}\n' % STAMP
REPLY = b'{"log":"a remark","lowered_names":["k"],"dependencies":["a.h"]}\n'
SYMBOLS = b"""log\0oxsycl-binary\x01{"kernels":[{"name":"k","required_group_size":[8,2,1],
"parameters":[{"value":{"size":4}},"pointer","local","unknown"]}],"functions":["f"]}\0code"""


def seeds() -> dict[str, list[bytes]]:
    stored = list(images((STORED / "images.bin").read_bytes()))
    entry = next((STORED / "cache").iterdir()).read_bytes()
    header, small = entry[:44], min((whole for whole, _, _ in stored), key=len)
    return {
        "selector": [b"*:*", b" OpenCL : cpu,1; !cuda:0.*.1", b"level_zero:gpu;native_cpu:fpga"],
        "image": [whole for whole, _, _ in stored] + [small + small],
        "cache": [entry, header + SYMBOLS, header + INPUTS + REPLY + small],
        "spirv": [code for _, target, code in stored if target == "spirv"],
        "ptx": [code for _, target, code in stored if target == "ptx"],
    }


def main() -> None:
    inputs = seeds()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=inputs)
    parser.add_argument("seconds", nargs="?", type=int, default=600)
    options = parser.parse_args()
    corpus = FUZZ / "corpus" / options.parser
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(inputs[options.parser]):
        (corpus / f"seed-{number}").write_bytes(seed)
    # The parsers are fuzzed with the versions of crates that the library has.
    shutil.copy(ROOT / "Cargo.lock", FUZZ)
    os.chdir(ROOT)
    # They are safe Rust, so overflow checks find more in them than a sanitizer would.
    command = ["cargo", "+nightly", "fuzz", "run", "--debug-assertions", "--sanitizer=none"]
    limits = [f"-max_total_time={options.seconds}", "-timeout=20", "-print_final_stats=1"]
    os.execvp(command[0], [*command, options.parser, "--", *limits])


if __name__ == "__main__":
    main()
