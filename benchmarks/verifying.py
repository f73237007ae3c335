"""`verify` on pretrained models, against Polygraphy."""

import os
import shutil
import sys
from pathlib import Path

from measure import Cost, build_irdot_command, measure_command, print_header, print_row


def measure_verifying(directory):
    if not os.environ.get("IRDOT_PRETRAINED"):
        return
    pretrained_directory = Path(os.environ["IRDOT_PRETRAINED"])
    print_header("`verify`", "s", "MB in all processes", "Polygraphy: s", "MB", "times faster")
    reference, candidate = (
        pretrained_directory / "resnet.onnx",
        pretrained_directory / "resnet_qdq.onnx",
    )
    irdot_cost = measure_command(build_irdot_command("verify", reference, candidate), in_all=True)
    cells = ["not installed", "", ""]
    if program := shutil.which("polygraphy", path=Path(sys.executable).parent):
        inputs, outputs = directory / "inputs.json", directory / "outputs.json"
        output_flags = "--onnxrt", "--onnx-outputs", "mark", "all"
        saving = measure_command(
            [
                program,
                "run",
                reference,
                *output_flags,
                "--save-inputs",
                inputs,
                "--save-outputs",
                outputs,
            ],
            2,
        )
        loading = measure_command(
            [
                program,
                "run",
                candidate,
                *output_flags,
                "--load-inputs",
                inputs,
                "--load-outputs",
                outputs,
            ],
            2,
        )
        peer = Cost(saving.seconds + loading.seconds, max(saving.megabytes, loading.megabytes))
        cells = [peer.seconds, round(peer.megabytes), peer.seconds / irdot_cost.seconds]
    print_row("ResNet-50, f32 to QDQ", irdot_cost.seconds, round(irdot_cost.megabytes), *cells)
    for tokens in (16, 2048):
        pair = pretrained_directory / "smollm", pretrained_directory / "smollm_int4_r80.xml"
        irdot_cost = measure_command(
            build_irdot_command("verify", *pair, f"--input-shape=input_ids=1,{tokens}"),
            1,
            in_all=True,
        )
        print_row(
            f"SmolLM2, bf16 to int4, {tokens:,} tokens",
            irdot_cost.seconds,
            round(irdot_cost.megabytes),
            "",
            "",
            "",
        )
