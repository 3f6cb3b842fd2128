#include "output/resident.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/events/resident.h"
#include "output/stacks.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using trace::Use;

struct UseNames {
  const char* key;
  const char* label;
};

// In the order of Use.
constexpr UseNames kUseNames[] = {{"live", "Live blocks"},
                                  {"rounding", "Rounding and headers"},
                                  {"free_in_used_pages", "Free memory between live blocks"},
                                  {"free_pages", "Free pages that the allocator keeps, and its tables"},
                                  {"undivided_heap", "Heap whose blocks were not recorded, live or free"},
                                  {"mapped", "The program's own mappings"},
                                  {"stacks", "Stacks"},
                                  {"globals", "Global data"},
                                  {"files", "Code, files and shared memory"},
                                  {"heapscope", "heapscope's share"},
                                  {"unseen_mappings", "Mapped by the loader, the C library or a bare system call"},
                                  {"other", "Other"}};
static_assert(std::size(kUseNames) == static_cast<size_t>(last_value(Use{})) + 1);

constexpr const char* kMemoryCallNames[] = {"mmap", "munmap", "mremap", "brk", "madvise", "other"};
static_assert(std::size(kMemoryCallNames) == static_cast<size_t>(last_value(trace::MemoryCall{})) + 1);

// The sentences and labels of one account.
class AccountWording {
 public:
  AccountWording(const analysis::Calls& calls, const trace::ResidentAccount& account)
      : calls_(calls), account_(account), process_(calls.catalog().processes[account.process]) {}

  std::string label(Use use) const {
    if (use == Use::kUnseenMapping && process_.attached) return "Mapped before the attach, or by the C library";
    if (use == Use::kUnseenMapping && is_sampled() && is_undivided())
      return "Mapped by the C library: its largest blocks, above all";
    if (use == Use::kLiveBlocks && process_.attached && is_undivided()) return "Live blocks from after the attach";
    return kUseNames[static_cast<size_t>(use)].label;
  }

  std::string caller(trace::StackId stack) const { return stack != 0 ? site_text(calls_, stack) : allocator(); }

  std::string part_name(const trace::ResidentShare& share) const {
    if (share.use == Use::kMapped) return caller(share.stack);
    return share.name != 0 ? printable(calls_.catalog().text(share.name)) : "";
  }

  std::string cause() const {
    const std::vector<analysis::ResidentRow> rows = analysis::resident_rows(account_);
    // What the tracer adds explains nothing about the program.
    const auto top = std::find_if(rows.begin(), rows.end(), [](const auto& row) { return row.use != Use::kTracer; });
    if (top == rows.end()) return "";
    const uint64_t between = bytes(Use::kFreeInUsedPages), whole = bytes(Use::kFreePages);
    const std::string size = format_size(top->bytes);
    if (between + whole >= top->bytes) return free_memory_cause(between, whole);
    switch (top->use) {
      case Use::kLiveBlocks:
        return fmt::format("The largest part is the live heap itself, {}: see 'heapscope allocations'.", size);
      case Use::kRounding:
        return fmt::format("Blocks are so small or so rounded that {} adds {} to them.", allocator(), size);
      case Use::kMapped:
        return mapping_cause(*top);
      case Use::kUndividedHeap:
        return fmt::format("The largest part is the heap, {}; telling live from free takes a recording {}.", size,
                           is_sampled() ? "without --sample" : "from the program's start");
      default:
        const std::string name = part_name(top->parts.front());
        return fmt::format("The largest part, {}, is not in recorded blocks: {}{}.", size, label(top->use),
                           name.empty() ? "" : ", led by " + name);
    }
  }

 private:
  bool is_undivided() const { return bytes(Use::kUndividedHeap) != 0 || !process_.is_walked; }
  bool is_sampled() const { return calls_.catalog().settings.sample_bytes != 0; }
  uint64_t bytes(Use use) const { return analysis::bytes_used_for(account_, use); }
  std::string allocator() const { return process_.allocator.empty() ? "the allocator" : printable(process_.allocator); }

  std::string free_memory_cause(uint64_t between, uint64_t whole) const {
    std::string text = fmt::format(
        "{} of freed memory is still resident: {} on pages that surviving blocks keep in use, and {} on empty pages "
        "that {} has not given back.",
        format_size(between + whole), format_size(between), format_size(whole), allocator());
    if (!account_.survivors.empty() && account_.survivors.front().pinned_bytes > (between + whole) / 20) {
      text += fmt::format(" Survivors from {} pin the most.", caller(account_.survivors.front().stack));
    }
    return text;
  }

  std::string mapping_cause(const analysis::ResidentRow& row) const {
    std::string text = fmt::format("The program mapped {} itself, past malloc; the most in {}.", format_size(row.bytes),
                                   caller(row.parts.front().stack));
    // CPython's arenas have one size: 1 MiB since 3.10, and 256 KiB before.
    const trace::ResidentShare& top = row.parts.front();
    const std::vector<const analysis::Call*> stack = calls_.of_stack(top.stack);
    if ((top.mapped_bytes == top.count << 20 || top.mapped_bytes == top.count << 18) && !stack.empty() &&
        base_name(calls_.catalog().modules[stack.front()->module].path).find("python") != std::string::npos) {
      text +=
          " These are the arenas of Python's own allocator. `why` and `objects` show what a snapshot has in them, and "
          "with "
          "PYTHONMALLOC=malloc each object has a stack.";
    }
    return text;
  }

  const analysis::Calls& calls_;
  const trace::ResidentAccount& account_;
  const trace::Process& process_;
};

std::string account_rows_text(const AccountWording& wording, const trace::ResidentAccount& account, size_t limit) {
  Table table({{"Resident"}, {"Share"}, {"Use", Table::kLeft}});
  uint64_t sum = 0;
  for (const analysis::ResidentRow& row : analysis::resident_rows(account)) {
    sum += row.bytes;
    table.add_row({format_size(row.bytes), format_percent(row.bytes, account.resident_bytes), wording.label(row.use)});
    for (const trace::ResidentShare& part : first_rows(row.parts, limit)) {
      const std::string name = wording.part_name(part);
      if (name.empty() || part.bytes < account.resident_bytes / 100) continue;
      const std::string regions = part.use != Use::kMapped ? ""
                                                           : fmt::format(", {} in {}", format_size(part.mapped_bytes),
                                                                         counted(part.count, "region"));
      table.add_detail(fmt::format("  {}  {}{}", format_size(part.bytes), name, regions));
    }
  }
  table.add_row({format_size(sum), format_percent(sum, account.resident_bytes), "Sum"});
  return table.text();
}

std::string survivors_text(const analysis::Calls& calls, const trace::ResidentAccount& account, size_t limit) {
  Table table({{"Pinned"}, {"Survivors"}, {"Their size"}, {"Allocated at", Table::kLeft}});
  for (const trace::Survivors& survivors : first_rows(account.survivors, limit)) {
    if (survivors.pinned_bytes < account.resident_bytes / 200) break;
    const std::vector<std::string> lines = stack_lines(calls, survivors.stack, 3);
    table.add_row({format_size(survivors.pinned_bytes), format_count(survivors.count), format_size(survivors.bytes),
                   lines.empty() ? "" : lines.front()});
    for (size_t i = 1; i < lines.size(); ++i) table.add_detail(lines[i]);
  }
  return table.empty() ? "" : "\nSurvivors that pin mostly empty pages\n" + table.text();
}

std::string memory_calls_text(const AccountWording& wording, const trace::ResidentAccount& account, size_t limit) {
  Table table({{"Bytes"}, {"Calls"}, {"Of", Table::kLeft}, {"From", Table::kLeft}});
  for (const trace::MemoryCalls& calls : first_rows(account.calls, limit)) {
    table.add_row({format_size(calls.bytes), format_count(calls.count),
                   kMemoryCallNames[static_cast<size_t>(calls.call)], wording.caller(calls.stack)});
  }
  return table.empty() ? "" : "\nMemory mapped and given back until then\n" + table.text();
}

}  // namespace

std::string resident_cause_text(const analysis::Calls& calls, const trace::ResidentAccount& account) {
  const trace::Process& process = calls.catalog().processes[account.process];
  return fmt::format("{} (pid {}) had {} resident at \"{}\", after {}.\n{}", printable(base_name(process.program)),
                     process.pid, format_size(account.resident_bytes), printable(account.name),
                     format_duration(account.time), AccountWording(calls, account).cause());
}

std::string resident_text(const analysis::Calls& calls, const trace::ResidentAccount& account, size_t limit) {
  const AccountWording wording(calls, account);
  std::string text = resident_cause_text(calls, account) + "\n\n" + account_rows_text(wording, account, limit);
  if (account.lazily_freed_bytes != 0) {
    text += fmt::format("Of this, the kernel may take {} at any time (MADV_FREE).\n",
                        format_size(account.lazily_freed_bytes));
  }
  if (account.swapped_bytes != 0) text += fmt::format("Another {} is in swap.\n", format_size(account.swapped_bytes));
  return text + survivors_text(calls, account, limit) + memory_calls_text(wording, account, limit);
}

std::string other_accounts_text(const trace::Reader& reader, const std::vector<const trace::ResidentAccount*>& accounts,
                                size_t limit) {
  if (accounts.size() < 2) return "";
  Table table({{"Time"}, {"Pid"}, {"Resident"}, {"Live"}, {"Name", Table::kLeft}});
  for (const trace::ResidentAccount* account : std::span(accounts).last(std::min(limit, accounts.size()))) {
    const uint64_t live = analysis::bytes_used_for(*account, Use::kLiveBlocks);
    table.add_row({format_duration(account->time), std::to_string(reader.catalog().processes[account->process].pid),
                   format_size(account->resident_bytes), live != 0 ? format_size(live) : "", account->name});
  }
  return fmt::format("\n{}, for --at NAME and --pid{}\n{}", counted(accounts.size(), "account"),
                     accounts.size() > limit ? "; the last ones are" : "", table.text());
}

void write_account_keys(ResultWriter& out, const analysis::Calls& calls, const trace::ResidentAccount& account,
                        size_t limit) {
  const AccountWording wording(calls, account);
  JsonWriter& json = out.json;
  json.field("pid", out.catalog.processes[account.process].pid);
  out.text("name", account.name);
  json.field("time", account.time).field("resident_bytes", account.resident_bytes);
  json.field("swapped_bytes", account.swapped_bytes).field("lazily_freed_bytes", account.lazily_freed_bytes);
  json.field("cause", wording.cause()).key("rows").begin_array();
  uint64_t sum = 0;
  for (const analysis::ResidentRow& row : analysis::resident_rows(account)) {
    sum += row.bytes;
    json.begin_object().field("use", kUseNames[static_cast<size_t>(row.use)].key);
    json.field("label", wording.label(row.use)).field("bytes", row.bytes).key("parts").begin_array();
    for (const trace::ResidentShare& part : first_rows(row.parts, limit)) {
      const std::string name = wording.part_name(part);
      if (name.empty()) continue;
      json.begin_object().field("name", name).field("bytes", part.bytes).field("count", part.count);
      if (part.use == Use::kMapped) {
        json.field("mapped_bytes", part.mapped_bytes);
        out.stack(part.stack);
      }
      json.end_object();
    }
    json.end_array().end_object();
  }
  json.end_array().field("accounted_bytes", sum).key("survivors").begin_array();
  for (const trace::Survivors& survivors : first_rows(account.survivors, limit)) {
    json.begin_object().field("site", wording.caller(survivors.stack)).field("count", survivors.count);
    json.field("bytes", survivors.bytes).field("pinned_bytes", survivors.pinned_bytes);
    out.stack(survivors.stack);
    json.end_object();
  }
  json.end_array().key("calls").begin_array();
  for (const trace::MemoryCalls& made : first_rows(account.calls, limit)) {
    json.begin_object().field("call", kMemoryCallNames[static_cast<size_t>(made.call)]);
    json.field("site", wording.caller(made.stack)).field("count", made.count).field("bytes", made.bytes);
    out.stack(made.stack);
    json.end_object();
  }
  json.end_array();
}

void write_resident(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                    const trace::ResidentAccount& account, size_t limit) {
  ResultWriter out(json, reader.catalog());
  write_account_keys(out, calls, account, limit);
}

}  // namespace heapscope::output
