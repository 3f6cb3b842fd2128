#pragma once

#include <vector>

#include "trace/file/record.h"
#include "trace/model/catalog.h"

// The field numbers of the catalog's records. A number is never reused.
namespace heapscope::trace {

void fields(Is<Settings> auto& settings, auto&& field) {
  field(1, settings.started_at);
  field(2, settings.sample_bytes);
  field(3, settings.refcounts);
  field(4, settings.has_no_events);
  field(9, settings.disregards_lsan);
}

void fields(Is<Module> auto& module, auto&& field) {
  field(1, module.path);
  field(2, module.build_id);
}

void fields(Is<Field> auto& member, auto&& field) {
  field(1, member.name);
  field(2, member.type);
  field(3, member.offset);
  field(4, member.size);
  field(5, member.strength);
  field(6, member.declared_in);
  field(7, member.file);
  field(8, member.line);
  field(9, member.weaken_advice);
  field(10, member.is_library);
}

void fields(Is<Type> auto& type, auto&& field) {
  field(1, type.name);
  field(2, type.language);
  field(3, type.kind);
  field(4, type.role);
  field(5, type.weaken_advice);
  field(6, type.file);
  field(7, type.line);
  field(8, type.has_layout);
  field(9, type.size);
  field(10, type.alignment);
  field(11, type.stride);
  field(12, type.header_size);
  field(13, type.retains_per_copy);
  field(14, type.fields);
  field(20, type.header_fields);
  field(21, type.is_library);
  field(22, type.release_advice);
  field(23, type.key);
  field(24, type.release_name);
}

void fields(Is<Process> auto& process, auto&& field) {
  field(1, process.pid);
  field(2, process.parent);
  field(3, process.program);
  field(4, process.arguments);
  field(5, process.start);
  field(6, process.end);
  field(7, process.ending);
  field(8, process.status);
  field(9, process.attached);
  field(10, process.allocator);
  field(11, process.untraced_reason);
  field(12, process.fault);
  field(13, process.notes);
  field(14, process.is_walked);
  field(20, process.suppressions);
  field(30, process.killed_for_memory);
  field(31, process.memory_limit);
  field(32, process.memory_near_limit);
  field(40, process.has_lost_snapshot);
  field(41, process.merged);
}

void fields(Is<Thread> auto& thread, auto&& field) {
  field(1, thread.process);
  field(2, thread.tid);
  field(3, thread.name);
  field(4, thread.end);
  field(5, thread.merged);
}

void fields(Is<Mark> auto& mark, auto&& field) {
  field(1, mark.process);
  field(2, mark.name);
  field(3, mark.time);
  field(4, mark.event_index);
  field(5, mark.next_block);
}

void fields(Is<TestEdge> auto& edge, auto&& field) {
  field(1, edge.process);
  field(2, edge.name);
  field(3, edge.begins);
  field(4, edge.next_block);
  field(5, edge.function);
}

void fields(Is<ResidentSample> auto& sample, auto&& field) {
  field(1, sample.process);
  field(2, sample.time);
  field(3, sample.bytes);
}

void fields(Is<ResidentShare> auto& share, auto&& field) {
  field(1, share.use);
  field(2, share.bytes);
  field(3, share.count);
  field(4, share.mapped_bytes);
  field(5, share.stack);
  field(6, share.name);
}

void fields(Is<Survivors> auto& survivors, auto&& field) {
  field(1, survivors.stack);
  field(2, survivors.count);
  field(3, survivors.bytes);
  field(4, survivors.pinned_bytes);
}

void fields(Is<MemoryCalls> auto& calls, auto&& field) {
  field(1, calls.call);
  field(2, calls.stack);
  field(3, calls.count);
  field(4, calls.bytes);
}

void fields(Is<ResidentAccount> auto& account, auto&& field) {
  field(1, account.process);
  field(2, account.name);
  field(3, account.time);
  field(4, account.resident_bytes);
  field(5, account.swapped_bytes);
  field(6, account.lazily_freed_bytes);
  field(7, account.shares);
  field(8, account.survivors);
  field(9, account.calls);
}

void fields(Is<Catalog::StackType> auto& stack_type, auto&& field) {
  field(1, stack_type.stack);
  field(2, stack_type.type);
}

void fields(Is<Catalog::AllocatorCall> auto& call, auto&& field) {
  field(1, call.frame);
  field(2, call.function);
}

void fields(Is<Catalog::BlockSize> auto& size, auto&& field) {
  field(1, size.requested);
  field(2, size.usable);
}

// What one chunk adds to the catalog, apart from strings and frames.
struct CatalogRecords {
  std::vector<Settings> settings;  // none if unchanged
  std::vector<Module> modules;
  std::vector<Numbered<Type>> types;
  std::vector<Numbered<Process>> processes;
  std::vector<Numbered<Thread>> threads;
  std::vector<Mark> marks;
  std::vector<TestEdge> test_edges;
  std::vector<ResidentSample> resident;
  std::vector<Catalog::StackType> stack_types;
  std::vector<Catalog::AllocatorCall> allocator_calls;
  std::vector<Catalog::BlockSize> block_sizes;
  std::vector<ResidentAccount> accounts;
};

void fields(Is<CatalogRecords> auto& records, auto&& field) {
  field(1, records.settings);
  field(2, records.modules);
  field(3, records.types);
  field(4, records.processes);
  field(5, records.threads);
  field(6, records.marks);
  field(7, records.resident);
  field(8, records.stack_types);
  field(15, records.allocator_calls);
  field(9, records.block_sizes);
  field(10, records.accounts);
  field(11, records.test_edges);
}

}  // namespace heapscope::trace
