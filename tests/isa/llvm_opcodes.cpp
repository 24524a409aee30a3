// Prints what LLVM knows of every AMDGPU opcode, a tab-separated line each:
// name, target flags, traits, processor, a sample in assembly, registers written, registers read.
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>

#include <map>

using namespace llvm;

// An encoded opcode ends in the name of its encoding family.
static const std::pair<const char *, const char *> Families[] = {
    {"_gfx1250", "gfx1250"}, {"_gfx12", "gfx1200"}, {"_gfx11", "gfx1100"}, {"_gfx10", "gfx1030"},
    {"_gfx940", "gfx942"},   {"_gfx90a", "gfx90a"}, {"_gfx9", "gfx900"},   {"_gfx80", "gfx803"},
    {"_vi", "gfx900"},       {"_gfx7", "gfx700"},   {"_ci", "gfx700"},     {"_gfx6", "gfx600"},
    {"_si", "gfx600"}};

static const char *processorOf(StringRef Name) {
  for (auto [Suffix, Processor] : Families)
    if (Name.contains(Suffix))
      return Processor;
  return "gfx900";
}

// A general register of the class that overlaps none of those taken; else its first.
static MCRegister freeRegister(const MCRegisterInfo &Info, const MCRegisterClass &Class,
                               ArrayRef<MCRegister> Taken) {
  for (MCRegister Candidate : Class) {
    StringRef Name = Info.getName(Candidate);
    bool General = Name.contains("GPR") && !Name.contains("NULL");
    if (General && none_of(Taken, [&](MCRegister R) { return Info.regsOverlap(R, Candidate); }))
      return Candidate;
  }
  return Class.getRegister(0);
}

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  Triple Amdgcn("amdgcn-amd-amdhsa");
  std::string Error;
  const Target *Gpu = TargetRegistry::lookupTarget(Amdgcn, Error);
  const MCInstrInfo &Opcodes = *Gpu->createMCInstrInfo();
  const MCRegisterInfo &Registers = *Gpu->createMCRegInfo(Amdgcn);
  const MCAsmInfo &Syntax = *Gpu->createMCAsmInfo(Registers, Amdgcn, MCTargetOptions());
  MCInstPrinter &Printer = *Gpu->createMCInstPrinter(Amdgcn, 0, Syntax, Opcodes, Registers);
  std::map<std::string, MCSubtargetInfo *> Subtargets;
  for (auto [Suffix, Processor] : Families)
    Subtargets[Processor] = Gpu->createMCSubtargetInfo(Amdgcn, Processor, "");

  for (unsigned Opcode = 0; Opcode < Opcodes.getNumOpcodes(); ++Opcode) {
    const MCInstrDesc &Desc = Opcodes.get(Opcode);
    const char *Processor = processorOf(Opcodes.getName(Opcode));
    const MCSubtargetInfo &Subtarget = *Subtargets[Processor];
    MCInst Sample;
    Sample.setOpcode(Opcode);
    SmallVector<MCRegister> Taken;
    std::string Written, Read, Text;
    auto Note = [&](std::string &List, MCRegister R) { (List += Registers.getName(R)) += ' '; };
    for (auto [Index, Operand] : enumerate(Desc.operands())) {
      int Class = Opcodes.getOpRegClassID(Operand, Subtarget.getHwMode(MCSubtargetInfo::HwMode_RegInfo));
      int Tied = Desc.getOperandConstraint(Index, MCOI::TIED_TO);
      if (Class < 0) {
        Sample.addOperand(MCOperand::createImm(0));
        continue;
      }
      MCRegister R = Tied >= 0 ? Sample.getOperand(Tied).getReg()
                               : freeRegister(Registers, Registers.getRegClass(Class), Taken);
      Sample.addOperand(MCOperand::createReg(R));
      Taken.push_back(R);
      Note(Index < Desc.getNumDefs() ? Written : Read, R);
    }
    for (MCRegister R : Desc.implicit_defs())
      Note(Written, R);
    for (MCRegister R : Desc.implicit_uses())
      Note(Read, R);
    if (!Desc.isPseudo() && Printer.getMnemonic(Sample).first) {
      raw_string_ostream Out(Text);
      Printer.printInst(&Sample, 0, "", Subtarget, Out);
      std::replace_if(Text.begin(), Text.end(), isspace, ' ');
    }
    outs() << Opcodes.getName(Opcode) << '\t' << Desc.TSFlags << '\t'
           << (Desc.mayLoad() ? "load " : "") << (Desc.mayStore() ? "store " : "")
           << (Desc.isBranch() ? "branch " : "") << (Desc.isCall() ? "call " : "")
           << (Desc.isReturn() ? "return " : "") << (Desc.isPseudo() ? "pseudo " : "")
           << (Desc.isMetaInstruction() ? "meta" : "") << '\t' << Processor << '\t' << Text << '\t'
           << Written << '\t' << Read << '\n';
  }
}
