#include "readers/python/dicts.h"

#include "readers/dwarf/thread_words.h"

namespace heapscope::readers::python {

constexpr std::string_view kDictStorage = "dict storage";

Dicts::Dicts(Objects& objects)
    : objects_(objects),
      heap_(objects.heap),
      key_(heap_.catalog().intern_field("[*].key", trace::kElement)),
      value_(heap_.catalog().intern_field("[*]", trace::kElement)),
      unnamed_(objects.name("(attribute)")),
      is_read_(heap_.blocks().size()) {
  objects.for_each([&](const Object& code) {
    if (!code.is(Kind::kCode)) return;
    for (const uint64_t offset : {cpython::kCodeNames, objects.interpreter.layout->code.local_names}) {
      const Range names = objects.tuple_items(objects.word(code.address + offset));
      for (uint64_t slot = names.begin; slot < names.end; slot += kWordSize) names_in_code_.insert(objects.word(slot));
    }
  });
}

trace::StringId Dicts::name_of_value(uint64_t key, Keys keys) {
  if (keys == Keys::kPrivate) return value_;
  const bool is_from_source =
      names_in_code_.contains(key) || heap_.module_at(key) != nullptr ||
      (keys == Keys::kDefinitions && (objects_.string_state(key) & cpython::kStringInterning) != 0);
  const trace::StringId name = is_from_source ? objects_.name_of_string(key) : 0;
  return name != 0 ? name : unnamed_;
}

void Dicts::read_values(NodeId holder, const Entries& entries, Keys keys) {
  for (uint64_t index = 0; index < entries.count; ++index) {
    const uint64_t slot = entries.value_slot(index);
    if (heap_.block_at(objects_.word(slot)) == kNoNode) continue;
    objects_.refer(holder, slot,
                   name_of_value(keys == Keys::kPrivate ? 0 : objects_.word(entries.key_slot(index)), keys));
  }
}

void Dicts::read_shared_keys(NodeId owner, uint64_t slot) {
  const std::optional<Entries> entries = objects_.entries_of_keys(objects_.word(slot), 0);
  const NodeId table = entries ? objects_.own_storage(owner, slot, kDictStorage) : kNoNode;
  if (table == kNoNode) return;
  for (uint64_t index = 0; index < entries->count; ++index) objects_.refer(table, entries->key_slot(index), key_);
  objects_.explain(table);
}

void Dicts::read(const Object& dict, NodeId holder, Keys keys) {
  if (!dict.is(Kind::kDict) || is_read_[dict.node]) return;
  is_read_[dict.node] = true;
  const std::optional<Entries> entries = objects_.entries_of_dict(dict.address);
  if (!entries) return;
  heap_.explain(dict.address + cpython::kObjectHeadSize, cpython::kDictKeys - cpython::kObjectHeadSize);
  read_values(holder, *entries, entries->is_split && keys == Keys::kPrivate ? Keys::kAttributes : keys);
  if (!entries->is_split) {
    for (uint64_t index = 0; index < entries->count; ++index) objects_.refer(dict.node, entries->key_slot(index), key_);
    return objects_.explain(objects_.own_storage(dict.node, dict.address + cpython::kDictKeys, kDictStorage));
  }
  read_shared_keys(dict.node, dict.address + cpython::kDictKeys);
  // Values that lie in an instance are that instance's.
  const uint64_t slot = dict.address + cpython::kDictValues;
  const Object instance = objects_.in_block(heap_.block_at(objects_.word(slot)));
  if (instance && instance.its_class->has(cpython::kHasInlineValues)) return heap_.explain(slot, kWordSize);
  objects_.explain(objects_.own_storage(dict.node, slot, kDictStorage));
}

void Dicts::read_dict_of(const Object& owner, uint64_t slot, Keys keys) {
  const Object dict = objects_.at(objects_.word(slot));
  objects_.refer(owner.node, slot, objects_.name("__dict__"));
  if (dict) read(dict, objects_.count_of(dict) == 1 ? owner.node : dict.node, keys);
}

void Dicts::read_managed_attributes(const Object& instance) {
  using Values = cpython::ObjectLayout::Values;
  const cpython::ObjectLayout& layout = *objects_.interpreter.objects;
  const Class& its_class = *instance.its_class;
  const uint64_t dict_slot = instance.address - cpython::kManagedDictBefore;
  const uint64_t shared_keys = objects_.word(its_class.address + layout.heap_type_name + 3 * kWordSize);
  if (layout.values == Values::kInline) {
    if (const uint64_t values = instance.address + its_class.basic_size; its_class.has(cpython::kHasInlineValues)) {
      const bool are_valid = heap_.read<uint8_t>(values + cpython::kValuesAreValid).value_or(0) != 0;
      const std::optional<Entries> entries = are_valid ? objects_.entries_of_keys(shared_keys, values) : Entries{};
      if (entries) read_values(instance.node, *entries, Keys::kAttributes);
      if (entries && values < instance.end) heap_.explain(values, instance.end - values);
    }
    return read_dict_of(instance, dict_slot, Keys::kAttributes);
  }

  const bool is_shared_slot = layout.values == Values::kInPlaceOfDict;
  const uint64_t slot = is_shared_slot ? dict_slot : instance.address - cpython::kManagedOtherBefore;
  const uint64_t pointer = objects_.word(slot);
  if (is_shared_slot ? pointer % 2 == 0 : pointer == 0) return read_dict_of(instance, dict_slot, Keys::kAttributes);
  const std::optional<Entries> entries = objects_.entries_of_keys(shared_keys, pointer + is_shared_slot);
  if (!entries) return;
  read_values(instance.node, *entries, Keys::kAttributes);
  objects_.explain(objects_.own_storage(instance.node, slot, "attribute storage"));
}

void Dicts::set_free_tables_apart() {
  using cpython::DictKeys;
  constexpr uint64_t kSmallestLog = 3, kSmallestSize = sizeof(DictKeys) + (1 << kSmallestLog) + 5 * 2 * kWordSize;
  native::ThreadWords threads(heap_);
  for (NodeId node = 0; node < heap_.blocks().size(); ++node) {
    const trace::Block& block = heap_.blocks()[node];
    if (heap_.is_claimed(node) || !block_fits(block, kSmallestSize)) continue;
    const DictKeys head = heap_.read<DictKeys>(block.address).value_or(DictKeys{});
    const bool is_free = head.count == 0 || block_starting_at(heap_, head.count) != kNoNode;
    if (!is_free || head.log2_size != kSmallestLog || head.log2_index_bytes != kSmallestLog || head.kind != 1 ||
        threads.point_into({block.address, block.address + block.size})) {
      continue;
    }
    heap_.claim(node);
    heap_.set_type(node, storage_type(heap_.catalog(), kLanguage, kDictStorage));
    heap_.set_runtime_owned(node);
    objects_.explain(node);
  }
}

}  // namespace heapscope::readers::python
