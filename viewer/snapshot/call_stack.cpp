#include "snapshot/call_stack.h"

#include <elf.h>
#include <libunwind.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "common/signing_marks.h"
#include "common/unwind_table.h"
#include "platform/native/machine.h"
#include "platform/native/registers.h"
#include "snapshot/address_space.h"

// libunwind 1.6 tries mincore when it starts, for its local mode alone, and systemd's usual filter kills for that call.
// This definition comes before libc's.
extern "C" int mincore(void* /*start*/, size_t /*size*/, unsigned char* /*pages*/) noexcept { return 0; }

// libunwind exports this for its own ptrace and core file libraries, and declares it in no header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                                                  void*);

namespace heapscope::snapshot {
namespace {

// What libunwind's accessors see.
class UnwoundThread {
 public:
  UnwoundThread(const process::ProcessImage& process, process::CachedMemory& memory,
                const process::StoppedThread& thread)
      : process_(process), memory_(memory), thread_(thread) {}

  const process::LoadedModule* module_at(uint64_t address) const {
    for (const process::LoadedModule& module : process_.modules) {
      const std::span<const symbols::Segment> segments = module.file->segments();
      if (!segments.empty() && Range{segments.front().begin, segments.back().end}.contains(address - module.bias)) {
        return &module;
      }
    }
    return nullptr;
  }

  static unw_accessors_t accessors() {
    return {
        .find_proc_info = find_procedure,
        .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
        .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) { return -UNW_ENOINFO; },
        .access_mem = read_word,
        .access_reg = read_register,
        .get_proc_name = [](unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*) { return -UNW_ENOINFO; }};
  }

 private:
  template <typename T>
  bool read(uint64_t address, T& value) {
    return memory_.read(address, std::as_writable_bytes(std::span(&value, 1)));
  }

  // The headers are read in the process, since the vDSO has no file. 0 if there is no table.
  uint64_t table_for(uint64_t code) {
    uint64_t start = 0;
    if (const process::LoadedModule* module = module_at(code)) {
      start = module->bias + round_down(module->file->segments().front().begin, kPageSize);
    } else if (const process::Mapping* mapping = memory_.mapping_at(code); mapping && mapping->is_vdso()) {
      start = mapping->range.begin;
    }
    Elf64_Ehdr file;
    if (!read(start, file)) return 0;
    std::optional<uint64_t> bias;
    Elf64_Phdr header;
    for (uint64_t i = 0; i < file.e_phnum && read(start + file.e_phoff + i * sizeof header, header); ++i) {
      if (header.p_type == PT_LOAD && !bias) bias = start - round_down(header.p_vaddr, kPageSize);
      if (header.p_type == PT_GNU_EH_FRAME && bias) return *bias + header.p_vaddr;
    }
    return 0;
  }

  // After any failure but UNW_ESTOPUNWIND libunwind may guess, from the frame pointer or the link register.
  static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info, int needs_rules, void* self) {
    UnwoundThread& thread = *static_cast<UnwoundThread*>(self);
    const uint64_t table = thread.table_for(ip);
    protocol::UnwindTableHeader header = {};
    std::optional<unw_dyn_info_t> module = thread.read(table, header) ? header.describe(table, ip) : std::nullopt;
    if (!module || UNW_OBJ(dwarf_search_unwind_table)(space, ip, &*module, info, needs_rules, self) < 0) {
      return -UNW_ESTOPUNWIND;
    }
    thread.signing_marks_.find(*info, [&](uint64_t address) {
      uint8_t byte = 0;
      return thread.read(address, byte) ? byte : uint8_t{0};
    });
    return 0;
  }

  static int read_word(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int write, void* self) {
    UnwoundThread& thread = *static_cast<UnwoundThread*>(self);
    if (write != 0) return 0;
    if (!thread.read(address, *value)) return -UNW_EINVAL;
    *value = thread.signing_marks_.hidden_in(address, *value);
    return 0;
  }

  static int read_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int /*write*/,
                           void* self) {
    const protocol::FrameRegisters& registers = static_cast<UnwoundThread*>(self)->thread_.frame;
    if (static_cast<size_t>(number) > platform::kInstructionPointerNumber) return -UNW_EBADREG;
    *value = registers[number];
    return 0;
  }

  const process::ProcessImage& process_;
  process::CachedMemory& memory_;
  const process::StoppedThread& thread_;
  protocol::SigningMarks signing_marks_;
};

Frame frame_at(unw_cursor_t& cursor, bool was_interrupted) {
  Frame frame;
  for (size_t number = 0; number < platform::kInstructionPointerNumber; ++number) {
    unw_word_t value = 0;
    if ((was_interrupted || platform::survives_call(number)) && unw_get_reg(&cursor, number, &value) == 0) {
      frame.registers[number] = value;
    }
  }
  unw_word_t next = 0;
  unw_get_reg(&cursor, UNW_REG_IP, &next);
  frame.registers[platform::kInstructionPointerNumber] = next;
  frame.address = next - (was_interrupted ? 0 : 1);
  frame.extent.begin = frame.extent.end = frame.registers[platform::kStackPointerNumber].value_or(0);
  return frame;
}

// Returns what unw_step does. The write that follows it reaches only the cursor.
int step_out(unw_cursor_t& cursor) {
  const int stepped = unw_step(&cursor);
  unw_word_t address = 0;
  if (stepped > 0 && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 &&
      platform::without_signature(address) != address) {
    unw_set_reg(&cursor, UNW_REG_IP, platform::without_signature(address));
  }
  return stepped;
}

}  // namespace

bool Frame::has_in_register(uint64_t word) const {
  return std::find(registers.begin(), registers.end(), word) != registers.end();
}

CallStack unwind(const process::ProcessImage& process, process::CachedMemory& memory,
                 const process::StoppedThread& thread) {
  constexpr size_t kMostFrames = 4096;
  UnwoundThread unwound(process, memory, thread);
  unw_accessors_t accessors = UnwoundThread::accessors();
  const std::unique_ptr<unw_addr_space, void (*)(unw_addr_space_t)> space(unw_create_addr_space(&accessors, 0),
                                                                          unw_destroy_addr_space);
  CallStack stack;
  unw_cursor_t cursor;
  if (!space || unw_init_remote(&cursor, space.get(), &unwound) < 0) return stack;
  std::vector<Frame>& frames = stack.frames;
  bool is_signal_frame = false, was_interrupted = false;
  for (int stepped = 1; stepped > 0 && frames.size() < kMostFrames;) {
    const bool callee_is_signal_frame = std::exchange(is_signal_frame, unw_is_signal_frame(&cursor) > 0);
    const bool may_have_frameless_callee = std::exchange(
        was_interrupted, frames.empty() || platform::was_interrupted(is_signal_frame, callee_is_signal_frame));
    Frame frame = frame_at(cursor, was_interrupted);
    frame.module = unwound.module_at(frame.address);
    if (!was_interrupted) {
      if (frame.extent.begin < frames.back().extent.begin + (may_have_frameless_callee ? 0 : 1)) break;
      frames.back().extent.end = frame.extent.begin;
    }
    frames.push_back(frame);
    stepped = step_out(cursor);
    stack.is_complete = stepped == 0;
  }

  // A thread that asked for the snapshot is unwound from inside the tracer, perhaps below the frames of exit.
  const auto is_the_programs = [&](const Frame& frame) {
    const bool is_alive = frame.extent.end > thread.stack_pointer || frame.extent.begin >= thread.stack_pointer;
    return is_alive && !(frame.module && is_tracers_file(frame.module->file->path()));
  };
  frames.erase(frames.begin(), std::find_if(frames.begin(), frames.end(), is_the_programs));
  if (!frames.empty()) frames.front().extent.begin = std::min(frames.front().extent.end, thread.stack_pointer);
  return stack;
}

}  // namespace heapscope::snapshot
