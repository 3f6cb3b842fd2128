#include "process/core/core_file.h"

#include <sys/procfs.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "platform/native/machine.h"
#include "platform/native/system_calls.h"
#include "support/error.h"
#include "symbols/elf_file.h"

namespace heapscope::process {
namespace {

// A sparse or compressed file can have any size at no cost, so these limits cannot be derived from its size.
constexpr uint64_t kMostSegments = 1 << 20;
constexpr uint64_t kMostNoteBytes = 256 << 20;

class CoreParser {
 public:
  CoreParser(const Descriptor& file, const std::string& name, CoreFile& core) : file_(file), name_(name), core_(core) {}

  void parse() {
    struct stat status = {};
    fstat(file_.get(), &status);
    size_ = status.st_size;
    const size_t count = check_header();
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(file_.get(), ELF_C_READ, nullptr));
    std::optional<GElf_Phdr> notes;
    for (size_t index = 0; index < count; ++index) {
      GElf_Phdr header;
      if (gelf_getphdr(elf_.get(), static_cast<int>(index), &header) == nullptr) {
        throw Error("{} is cut short or damaged in its list of mappings, so nothing can be read", name_);
      }
      if (header.p_type == PT_LOAD) add_segment(header);
      if (header.p_type == PT_NOTE && !notes) notes = header;
    }
    order_segments();
    if (notes) read_notes(*notes);
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const { throw Error("{} is damaged: {}", name_, fault); }

  // Returns the number of segments. libelf allocates for each segment and section that the header claims.
  size_t check_header() const {
    Elf64_Ehdr header = {};
    if (pread(file_.get(), &header, sizeof header, 0) != sizeof header) refuse("its header is cut short");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != platform::kElfMachine) {
      throw Error("{} is the core of a program for another processor than {}", name_, platform::kProcessorName);
    }
    Elf64_Shdr large_counts = {};
    const bool has_large_counts =
        header.e_shoff != 0 && pread(file_.get(), &large_counts, sizeof large_counts,
                                     static_cast<off_t>(header.e_shoff)) == sizeof large_counts;
    if (large_counts.sh_size > kMostSegments || large_counts.sh_info > kMostSegments) {
      refuse("it claims more than a million mappings");
    }
    return header.e_phnum == PN_XNUM && has_large_counts ? large_counts.sh_info : header.e_phnum;
  }

  uint64_t bytes_present(const GElf_Phdr& header) {
    const uint64_t present = std::min(header.p_filesz, size_ - std::min(size_, header.p_offset));
    core_.is_cut |= present < header.p_filesz;
    return present;
  }

  static bool is_mapping(Range range) {
    return range.begin < range.end && range.begin % kPageSize == 0 && range.end % kPageSize == 0;
  }

  void add_segment(const GElf_Phdr& header) {
    const Range range = {header.p_vaddr, header.p_vaddr + header.p_memsz};
    if (!is_mapping(range) || header.p_filesz > header.p_memsz) refuse("a mapping has an impossible address or size");
    core_.segments.push_back({range, header.p_flags, header.p_offset, header.p_filesz, bytes_present(header)});
  }

  // Segments that shared their bytes would make a small file cost as much as a huge one.
  void order_segments() {
    std::ranges::sort(core_.segments, {}, &CoreFile::Segment::offset);
    uint64_t end = 0;
    for (const CoreFile::Segment& segment : core_.segments) {
      if (segment.present == 0) continue;
      if (segment.offset < end) refuse("two mappings overlap in the file");
      end = segment.offset + segment.present;
    }
    order_by_address(core_.segments);
  }

  template <typename Item>
  void order_by_address(std::vector<Item>& items) const {
    std::ranges::sort(items, {}, [](const Item& item) { return item.range.begin; });
    const auto overlaps = [](const Item& first, const Item& second) { return first.range.end > second.range.begin; };
    if (std::ranges::adjacent_find(items, overlaps) != items.end()) refuse("two mappings overlap");
  }

  void read_notes(const GElf_Phdr& header) {
    const uint64_t size = bytes_present(header);
    if (size > kMostNoteBytes) refuse("its notes are too large");
    if (size == 0) return;
    Elf_Data* data = elf_getdata_rawchunk(elf_.get(), static_cast<int64_t>(header.p_offset), size, ELF_T_NHDR);
    if (data == nullptr) refuse(elf_errmsg(-1));
    const char* bytes = static_cast<const char*>(data->d_buf);
    GElf_Nhdr note;
    size_t at = 0, owner = 0, contents = 0;
    while (at < size && (at = gelf_getnote(data, at, &note, &owner, &contents)) != 0 && note.n_namesz != 0) {
      const std::string_view owner_name(bytes + owner, note.n_namesz - 1);
      if (owner_name == "CORE" || owner_name == "LINUX") read_note(note.n_type, {bytes + contents, note.n_descsz});
    }
    core_.is_cut |= at < size;
  }

  template <typename T>
  T take(std::string_view& bytes) const {
    T value;
    if (bytes.size() < sizeof value) refuse("a note is too short");
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
    return value;
  }

  void read_note(uint32_t type, std::string_view contents) {
    switch (type) {
      case NT_PRSTATUS:
        return add_thread(take<elf_prstatus>(contents));
      case NT_PRPSINFO:
        core_.pid = take<elf_prpsinfo>(contents).pr_pid;
        return;
      case NT_AUXV:
        for (Elf64_auxv_t entry; !contents.empty() && (entry = take<Elf64_auxv_t>(contents)).a_type != AT_NULL;) {
          core_.auxiliary_vector[entry.a_type] = entry.a_un.a_val;
        }
        return;
      case NT_FILE:
        return read_files(contents);
      default:
        if (!core_.threads.empty()) add_registers(core_.threads.back(), type, contents);
    }
  }

  // A later note of vector registers has all that an earlier one has.
  void add_registers(StoppedThread& thread, uint32_t type, std::string_view contents) const {
    if (platform::is_thread_pointer_note(type)) thread.thread_pointer = take<uint64_t>(contents);
    if (platform::is_vector_note(type)) {
      thread.registers = platform::register_words(thread.frame, std::as_bytes(std::span(contents)));
    }
  }

  void add_thread(const elf_prstatus& status) {
    const platform::Registers registers = platform::registers_in_core(status);
    const protocol::FrameRegisters frame = platform::frame_registers(registers);
    if (core_.threads.empty()) core_.signal = status.pr_cursig;
    core_.threads.push_back({status.pr_pid, "", platform::stack_pointer(registers) - platform::kRedZone,
                             platform::thread_pointer(registers), platform::register_words(frame, {}), frame});
    constexpr long kEpollPwait2 = 441, kIoUringEnter = 426;  // newer than some systems' headers
    const long call = platform::system_call_of(registers).number;
    core_.waits_for_events |= platform::is_epoll_wait(call) || call == kEpollPwait2 || call == kIoUringEnter;
  }

  // A count, the unit of the offsets (a page from the kernel, a byte from gdb), the ranges, and then their paths.
  void read_files(std::string_view contents) {
    const auto count = take<uint64_t>(contents), unit = take<uint64_t>(contents);
    if (count > kMostSegments) refuse("it claims more than a million mappings");
    core_.files.clear();
    for (uint64_t index = 0; index < count; ++index) {
      const auto range = take<Range>(contents);
      if (!is_mapping(range)) refuse("a mapped file has an impossible address or size");
      core_.files.push_back({range, take<uint64_t>(contents) * unit, ""});
    }
    for (CoreFile::MappedFile& file : core_.files) {
      const size_t end = contents.find('\0');
      if (end == std::string_view::npos) refuse("a mapped file has no path");
      file.path = contents.substr(0, end);
      contents.remove_prefix(end + 1);
    }
    order_by_address(core_.files);
  }

  const Descriptor& file_;
  const std::string& name_;
  CoreFile& core_;
  symbols::ElfHandle elf_;
  uint64_t size_ = 0;
};

}  // namespace

CoreFile::CoreFile(const Descriptor& file, const std::string& name) { CoreParser(file, name, *this).parse(); }

}  // namespace heapscope::process
