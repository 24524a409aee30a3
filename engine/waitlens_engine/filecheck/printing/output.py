"""All that llc prints for a file: the IR module, then each function's properties and body."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from waitlens_engine.base.memo import Memo
from waitlens_engine.base.patterns import lazy_pattern
from waitlens_engine.base.tuples import NamedTuple
from waitlens_engine.filecheck.check_flags import CheckFlags
from waitlens_engine.filecheck.printing import DOUBT, UNPREDICTED
from waitlens_engine.filecheck.printing.body import BodyPrinter
from waitlens_engine.filecheck.printing.metadata import MetadataNumbering
from waitlens_engine.filecheck.results import Compilation, Result
from waitlens_engine.filecheck.searching import canonical
from waitlens_engine.mir.module import Module
from waitlens_engine.mir.outline import MachineFunction

# The words that llc 22 prints between a function's name and its body, unless it is told more.
_USUAL_PROPERTIES = """alignment: exposesReturnsTwice: legalized: regBankSelected: selected:
failedISel: tracksRegLiveness: hasWinCFI: noPhis: isSSA: noVRegs: hasFakeUses: callsEHReturn:
callsUnwindInit: hasEHContTarget: hasEHScopes: hasEHFunclets: isOutlined: debugInstrRef:
failsVerification: tracksDebugUserValues: registers: liveins: frameInfo: isFrameAddressTaken:
isReturnAddressTaken: hasStackMap: hasPatchPoint: stackSize: offsetAdjustment: maxAlignment:
adjustsStack: hasCalls: stackProtector: functionContext: maxCallFrameSize: hasVAStart: hasTailCall:
cvBytesOfCalleeSavedRegisters: hasOpaqueSPAdjustment: hasMustTailInVarArgFunc: localFrameSize:
isCalleeSavedInfoValid: fixedStack: stack: entry_values: callSites: debugValueSubstitutions:
constants: machineFunctionInfo: explicitKernArgSize: maxKernArgAlign: ldsSize: gdsSize: dynLDSAlign:
isEntryFunction: isChainFunction: noSignedZerosFPMath: memoryBound: waveLimiter: hasSpilledSGPRs:
hasSpilledVGPRs: numWaveDispatchSGPRs: numWaveDispatchVGPRs: scratchRSrcReg: '$private_rsrc_reg'
frameOffsetReg: '$fp_reg' stackPtrOffsetReg: '$sp_reg' bytesInStackArgArea: returnsVoid:
argumentInfo: privateSegmentBuffer: reg: '$sgpr0_sgpr1_sgpr2_sgpr3' dispatchPtr: '$sgpr4_sgpr5'
queuePtr: '$sgpr6_sgpr7' dispatchID: '$sgpr10_sgpr11' workGroupIDX: '$sgpr12' workGroupIDY:
'$sgpr13' workGroupIDZ: '$sgpr14' LDSKernelId: '$sgpr15' implicitArgPtr: '$sgpr8_sgpr9'
workItemIDX: workItemIDY: workItemIDZ: '$vgpr31' mask: psInputAddr: psInputEnable: mode: ieee:
maxMemoryClusterDWords: dx10-clamp: fp32-input-denormals: fp32-output-denormals: occupancy:
fp64-fp16-input-denormals: fp64-fp16-output-denormals: highBitsOf32BitAddress: vgprForAGPRCopy:
sgprForEXECCopy: longBranchReservedReg: hasInitWholeWave: dynamicVGPRBlockSize: true false
scratchReservedForDynamicVGPRs: numKernargPreloadSGPRs: isWholeWaveFunction:"""
_DEFINITION = lazy_pattern(r'\s*define [^@]*@(?:"[^"]*"|[-\w.$]+)\(')


class Printout(NamedTuple):
    text: str
    doubts: tuple[tuple[int, int], ...]
    """The ranges of the text that are guesses, in order."""


class PrintedFile:
    """llc's output as FileCheck reads it."""

    def __init__(self, module: Printout, functions: Sequence[tuple[str, Printout]]) -> None:
        parts = [module, *(printout for _, printout in functions)]
        self.text = "".join(part.text for part in parts)
        self.names = [name for name, _ in functions]
        self.starts: list[int] = []
        """Where each function's document starts."""
        self.doubts = list(module.doubts)
        start = len(module.text)
        for _, (text, doubts) in functions:
            self.starts.append(start)
            self.doubts += [(start + first, start + end) for first, end in doubts]
            start += len(text)


class FilePrinter:
    """Prints again only the functions that changed since the last version."""

    def __init__(self) -> None:
        self._functions = Memo(_function_printout)
        self._modules = Memo(_module_printout)
        self._numberings = Memo(MetadataNumbering)

    def printed(
        self, path: str, module: Module, compilation: Compilation, flags: CheckFlags
    ) -> PrintedFile:
        """Functions come in the order of the IR, whatever that of their documents."""
        order = {name: place for place, name in enumerate(module.definitions)}
        functions = sorted(compilation.functions, key=lambda each: order.get(each.function.name, 0))
        names = tuple(each.function.name for each in functions)
        lines = tuple(module.lines)
        numbering, simplify = self._numberings(lines), is_simplified(compilation)
        flags = CheckFlags(strict_whitespace=flags.strict_whitespace)
        return PrintedFile(
            self._modules(path, lines, () if lines else names, flags),
            [
                (function.name, self._functions(function, result, numbering, simplify, flags))
                for _, function, result in functions
            ],
        )

    def next_version(self) -> None:
        for memo in (self._functions, self._modules, self._numberings):
            memo.next_version()


def is_simplified(compilation: Compilation) -> bool:
    run = compilation.configuration.run
    return bool(run and run.llc.switch("simplify-mir"))


def printed_name(function: MachineFunction) -> str:
    """YAML quotes all but the plainest names."""
    is_plain = re.fullmatch(r"[A-Za-z_.][-\w.^ ]*", function.name, re.ASCII)
    return function.name if is_plain else f"'{function.name}'"


def printed_body(result: Result | None, numbering: MetadataNumbering, simplify: bool) -> list[str]:
    """Its lines, with `DOUBT` in those that are not certain."""
    if not result or not result.prediction.is_predicted or result.prediction.mistakes:
        return [UNPREDICTED]
    return BodyPrinter(result.prediction, result.symbolic, numbering, simplify).lines()


def _function_printout(
    function: MachineFunction,
    result: Result | None,
    numbering: MetadataNumbering,
    simplify: bool,
    flags: CheckFlags,
) -> Printout:
    written = [
        *function.lines[: max(0, function.body.start - 1)],
        *function.lines[function.body.stop :],
    ]
    own = [
        line
        for line in written
        if line.strip()[:1] not in "#." and not line.startswith(("---", "name:"))
    ]
    head = canonical(f"---\nname:            {printed_name(function)}\n", flags)
    guess = canonical("\n".join([*own, _USUAL_PROPERTIES]), flags)
    body = _printout(
        ["", "body:             |", *printed_body(result, numbering, simplify), "..."], flags
    )
    start = len(head) + len(guess)
    doubts = ((len(head), start), *((start + first, start + end) for first, end in body.doubts))
    return Printout(head + guess + body.text, doubts)


def _module_printout(
    path: str, lines: tuple[str, ...], names: tuple[str, ...], flags: CheckFlags
) -> Printout:
    """With no IR in the file, llc makes up a function for each of the `names`."""
    preamble = (f"; ModuleID = '{path}'", f'source_filename = "{path}"', "target datalayout triple")
    printed = ["--- |", *(f"  {DOUBT}{line}" for line in preamble), *_ir_lines(lines)]
    for name in names:
        printed += [
            "  ",
            f"  define void @{name}({DOUBT}) #0 {{",
            "  entry:",
            "    unreachable",
            "  }",
        ]
    return _printout([*printed, f'  {DOUBT}attributes #0 = {{ "target-cpu" }}', "..."], flags)


def _ir_lines(lines: Sequence[str]) -> Iterator[str]:
    """Only the start of each definition is sure to be printed as it is written."""
    for line in lines[1:]:
        code = line.partition(";")[0]
        if definition := _DEFINITION.match(code):
            yield f"  {definition[0].lstrip()}{DOUBT}{code[definition.end() :]}"
        elif code.strip() and not code.startswith("#"):
            yield DOUBT + code


def _printout(lines: Iterable[str], flags: CheckFlags) -> Printout:
    marked = canonical("\n".join(lines) + "\n", flags)
    doubts = []
    removed = 0
    for guess in re.finditer(f"{DOUBT}.*", marked):
        start = guess.start() - removed
        removed += guess[0].count(DOUBT)
        doubts.append((start, guess.end() - removed))
    return Printout(marked.replace(DOUBT, ""), tuple(doubts))
