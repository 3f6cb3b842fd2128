#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/model/field_path.h"
#include "trace/model/ids.h"
#include "trace/model/resident_account.h"
#include "trace/model/table.h"
#include "trace/model/type.h"
#include "trace/model/walked_block.h"

namespace heapscope::trace {

struct Module {
  std::string path;
  std::string build_id;  // hexadecimal
};

struct Location {
  StringId function = 0;
  StringId file = 0;
  uint32_t line = 0;
};

// A return address.
struct Frame {
  ModuleId module = 0;
  uint64_t offset = 0;              // as in the module's file; the plain address in module 0
  std::vector<Location> locations;  // innermost first, inlined calls included; empty while it has no name
};

// A stack is its innermost frame and the stack of that frame's caller, which has a smaller id.
struct StackNode {
  StackId caller = 0;
  FrameId frame = 0;
};

enum class Ending : uint8_t { kRunning, kExited, kSignalled, kReplacedByExec, kDetached, kUnknown };
constexpr Ending last_value(Ending) { return Ending::kUnknown; }

// One program image. A process that calls exec is two of these.
struct Process {
  int pid = 0;
  ProcessId parent = kNoProcess;  // the one that forked it, or that it replaced
  std::string program;
  std::vector<std::string> arguments;
  Time start = 0;
  Time end = 0;
  Ending ending = Ending::kRunning;
  int status = 0;                  // the exit status or the signal
  bool attached = false;           // blocks from before `start` are unknown
  std::string allocator;           // "glibc", "jemalloc", ...
  std::string untraced_reason;     // not empty if none of its allocations could be seen
  std::string fault;               // not empty if events are missing: why
  std::vector<std::string> notes;  // one line each on what could not be seen or understood
  bool is_walked = false;          // its snapshots also have the blocks that have no event, as kWalked
  std::string suppressions;        // what its __lsan_default_suppressions returned
  bool killed_for_memory = false;  // by the kernel
  uint64_t memory_limit = 0;       // of its control group; 0 for none
  // What its group was last seen to use. It is 0 unless that was near the limit, and this the group's largest process.
  uint64_t memory_near_limit = 0;
  bool has_lost_snapshot = false;  // the one at its end, for lack of room in a bounded trace
  uint64_t merged = 0;             // not 0 if it stands for so many ended processes, whose events are folded
};

struct Thread {
  ProcessId process = 0;
  int tid = 0;
  std::string name;
  Time end = 0;         // not 0 once it is known to make no more events
  uint64_t merged = 0;  // not 0 if it stands for so many ended threads, whose events are folded
};

// Ends a generation.
struct Mark {
  ProcessId process = 0;
  std::string name;
  Time time = 0;
  uint64_t event_index = 0;    // how many events of the trace precede it
  BlockNumber next_block = 0;  // the first to be allocated after it; 0 in version 1
};

// A test framework begins or ends a test. Several may run at once.
struct TestEdge {
  ProcessId process = 0;
  std::string name;  // as the framework prints it
  bool begins = false;
  BlockNumber next_block = 0;  // the first to be allocated after it
  std::string function;        // of a test that has a display name, as far as it is known
};

struct ResidentSample {
  ProcessId process = 0;
  Time time = 0;
  uint64_t bytes = 0;
};

struct Settings {
  uint64_t started_at = 0;       // seconds since 1970
  uint64_t sample_bytes = 0;     // 0 if every allocation is recorded
  std::string refcounts;         // the pattern of type names whose retains and releases are recorded; empty for none
  bool has_no_events = false;    // it was made by `inspect`, and has only snapshots and accounts
  bool disregards_lsan = false;  // what the program told LeakSanitizer
};

inline constexpr size_t kMostStrings = size_t{1} << kEdgeFieldBits;

// Every table that events and snapshots refer to. The recorder fills one, and a Reader restores it.
// Frames' locations, types, processes and threads may change after they were first written: change them through
// `edit_*`, so that the Writer writes them again. Not thread-safe.
class Catalog {
 public:
  Catalog();  // with the entries that id 0 stands for
  Catalog(Catalog&&) = default;
  Catalog& operator=(Catalog&&) = default;

  StringId intern(std::string_view text);  // throws if an edge could not hold the id
  const std::string& text(StringId id) const { return strings[id]; }

  // For the name of a field that has flags. Every edge that is given this name gets them.
  StringId intern_field(std::string_view path, EdgeFlags flags);
  EdgeFlags field_flags(StringId id) const { return id < field_flags_.size() ? field_flags_[id] : 0; }

  // Types are the same if their language, name and key are. Without a key, this gives the first of that name, and the
  // first key to be asked for becomes that one's.
  TypeId intern_type(std::string_view language, std::string_view name, uint64_t key = 0);

  Frame& edit_frame(FrameId id);
  Type& edit_type(TypeId id);
  Process& edit_process(ProcessId id);
  Thread& edit_thread(ThreadId id);
  void add_note(ProcessId id, std::string_view note);  // once, however often it is called

  Settings settings;
  std::deque<std::string> strings;
  std::vector<Module> modules;
  std::vector<Frame> frames;
  std::vector<StackNode> stacks;
  std::deque<Type> types;
  Table<Process> processes;  // of these two, a Writer lets go of the entries that have long ended
  Table<Thread> threads;

  // A Writer empties these four as it writes them.
  std::vector<Mark> marks;
  std::vector<TestEdge> test_edges;
  std::vector<ResidentSample> resident;
  std::vector<ResidentAccount> accounts;

  // The type of the blocks of a stack, where nothing names a block itself.
  struct StackType {
    StackId stack;
    TypeId type;
  };
  std::vector<StackType> stack_types;

  // The allocator's function that the innermost frame of a stack calls, where it is a standard one.
  struct AllocatorCall {
    FrameId frame;
    std::string function;
  };
  std::vector<AllocatorCall> allocator_calls;

  // What the allocator made of a request, the first time that it saw this size.
  struct BlockSize {
    uint64_t requested;
    uint64_t usable;
  };
  std::vector<BlockSize> block_sizes;

  // Patterns for the functions to pass over when a stack is charged. Whoever reads the trace gives them; no file does.
  std::vector<std::string> wrappers;

  // The ids that `edit_*` handed out, with repeats.
  struct Edits {
    std::vector<FrameId> frames;
    std::vector<TypeId> types;
    std::vector<ProcessId> processes;
    std::vector<ThreadId> threads;
  };
  Edits take_edits() { return std::exchange(edits_, {}); }

 private:
  // Both cover a prefix of their table, and catch up when they are asked.
  absl::flat_hash_map<std::string_view, StringId> string_ids_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, TypeId> type_ids_;
  size_t indexed_strings_ = 0;
  size_t indexed_types_ = 0;
  std::vector<EdgeFlags> field_flags_;  // by string
  Edits edits_;
};

}  // namespace heapscope::trace
