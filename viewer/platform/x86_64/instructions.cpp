#include "platform/x86_64/instructions.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#include <algorithm>
#include <mutex>

#include "support/error.h"

namespace heapscope::platform {
namespace {

// Capstone has tables for every processor. Relocating them takes a millisecond or more, so only a command that decodes
// loads it.
template <typename Function>
Function* capstone_function(const char* name) {
  static const std::string kFile = fmt::format("libcapstone.so.{}", CS_API_MAJOR);
  void* const library = dlopen(kFile.c_str(), RTLD_LAZY);
  if (library == nullptr) throw Error("{} is missing: install libcapstone{}", kFile, CS_API_MAJOR);
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// One for all threads, since Capstone fills in its global tables without a lock.
struct Capstone {
  Capstone() {
    if (capstone_function<decltype(cs_open)>("cs_open")(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK) {
      throw Error("this Capstone was built without x86");
    }
    capstone_function<decltype(cs_option)>("cs_option")(handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoded = capstone_function<decltype(cs_malloc)>("cs_malloc")(handle);
  }

  decltype(cs_disasm_iter)* decode = capstone_function<decltype(cs_disasm_iter)>("cs_disasm_iter");
  csh handle = 0;
  cs_insn* decoded = nullptr;
  std::mutex mutex;
};

Register register_of(x86_reg name) {
  // clang-format off
  constexpr x86_reg kParts[][5] = {
      {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
      {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
      {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
      {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
      {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL}, {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
      {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL}, {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL}};
  // clang-format on
  if (name == X86_REG_INVALID) return kNoRegister;
  for (size_t number = 0; number < std::size(kParts); ++number) {
    if (std::ranges::count(kParts[number], name) != 0) return static_cast<Register>(number);
  }
  for (const x86_reg first : {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B}) {
    if (name >= first && name < first + 8) return static_cast<Register>(kR8 + (name - first));
  }
  return kOtherRegister;
}

Operation operation_of(const cs_insn& decoded) {
  constexpr std::pair<x86_insn, Operation> kOperations[] = {
      {X86_INS_NOP, Operation::kNothing},     {X86_INS_ENDBR64, Operation::kLandingPad},
      {X86_INS_INT3, Operation::kTrap},       {X86_INS_MOV, Operation::kMove},
      {X86_INS_MOVABS, Operation::kMove},     {X86_INS_MOVSXD, Operation::kMoveSigned},
      {X86_INS_LEA, Operation::kLoadAddress}, {X86_INS_ADD, Operation::kAdd},
      {X86_INS_SUB, Operation::kSubtract},    {X86_INS_XOR, Operation::kXor},
      {X86_INS_PUSH, Operation::kPush},       {X86_INS_POP, Operation::kPop},
      {X86_INS_LEAVE, Operation::kLeave},     {X86_INS_CALL, Operation::kCall},
      {X86_INS_JMP, Operation::kJump},        {X86_INS_RET, Operation::kReturn}};
  for (const auto& [id, operation] : kOperations) {
    if (decoded.id == id) return operation;
  }
  const auto is_branch = [](uint8_t group) { return group == CS_GRP_JUMP || group == CS_GRP_BRANCH_RELATIVE; };
  const std::span groups(decoded.detail->groups, decoded.detail->groups_count);
  return std::ranges::any_of(groups, is_branch) ? Operation::kBranch : Operation::kOther;
}

bool is_relative(const cs_x86_op& operand) {
  return operand.type == X86_OP_MEM && (operand.mem.base == X86_REG_RIP || operand.mem.base == X86_REG_EIP);
}

Operand operand_of(const cs_x86_op& given, uint64_t end) {
  using Kind = Operand::Kind;
  if (given.type == X86_OP_REG) return {Kind::kRegister, given.size, register_of(given.reg)};
  if (given.type == X86_OP_IMM) return {.kind = Kind::kConstant, .size = given.size, .value = given.imm};
  const x86_op_mem& at = given.mem;
  if (at.segment == X86_REG_FS || at.segment == X86_REG_GS) return {Kind::kMemory, given.size, kOtherRegister};
  if (is_relative(given)) return {.kind = Kind::kMemory, .size = given.size, .value = int64_t(end + at.disp)};
  return {Kind::kMemory, given.size, register_of(at.base), register_of(at.index), uint8_t(at.scale), at.disp};
}

}  // namespace

std::optional<Instruction> decode(Code code, uint64_t address) {
  static Capstone capstone;
  const std::lock_guard lock(capstone.mutex);
  const uint8_t* bytes = code.data();
  size_t size = code.size();
  uint64_t end = address;
  if (!capstone.decode(capstone.handle, &bytes, &size, &end, capstone.decoded)) return std::nullopt;

  Instruction instruction = {address, static_cast<uint8_t>(end - address), operation_of(*capstone.decoded)};
  const cs_x86& detail = capstone.decoded->detail->x86;
  for (size_t index = 0; index < detail.op_count; ++index) {
    if (index < instruction.operands.size()) instruction.operands[index] = operand_of(detail.operands[index], end);
    // Such an operand has no scale byte, so its distance follows the byte that describes it.
    if (is_relative(detail.operands[index])) instruction.distance_offset = detail.encoding.modrm_offset + 1;
  }
  return instruction;
}

std::vector<Instruction> steps_of(Code code, uint64_t address) {
  const std::optional<Instruction> instruction = decode(code, address);
  return instruction ? std::vector{*instruction} : std::vector<Instruction>();
}

}  // namespace heapscope::platform
