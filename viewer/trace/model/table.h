#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <utility>

namespace heapscope::trace {

// Entries by id, from 0 on. A recorder that runs for weeks lets go of the old entries that it no longer needs, and the
// others keep their ids. Iteration is for a table that has forgotten nothing, such as a Reader's.
template <typename Entry>
class Table {
 public:
  using value_type = Entry;

  size_t size() const { return first_recent_ + recent_.size(); }
  bool empty() const { return size() == 0; }
  bool contains(uint32_t id) const { return id >= first_recent_ ? id < size() : older_.contains(id); }

  // A forgotten entry reads as an empty one, and changes to it are lost.
  Entry& operator[](uint32_t id) { return id >= first_recent_ ? recent_[id - first_recent_] : older(id); }
  const Entry& operator[](uint32_t id) const { return const_cast<Table&>(*this)[id]; }
  const Entry& front() const { return (*this)[0]; }
  Entry& back() { return recent_.back(); }
  const Entry& back() const { return recent_.back(); }
  auto begin() const { return recent_.begin(); }
  auto end() const { return recent_.end(); }

  void push_back(Entry entry) { recent_.push_back(std::move(entry)); }
  Entry& emplace_back() { return recent_.emplace_back(); }

  // The first entry and the newest ones always stay. References to the others do not outlast the call.
  template <typename Predicate>
  void forget_if(const Predicate& is_over) {
    constexpr size_t kRecent = 1024;
    const auto goes = [&](uint32_t id, const Entry& entry) { return id != 0 && is_over(entry); };
    std::erase_if(older_, [&](const auto& older) { return goes(older.first, older.second); });
    for (; recent_.size() > kRecent; recent_.pop_front(), ++first_recent_) {
      if (!goes(first_recent_, recent_.front())) older_.emplace(first_recent_, std::move(recent_.front()));
    }
  }

 private:
  [[gnu::noinline]] Entry& older(uint32_t id) {
    const auto found = older_.find(id);
    return found != older_.end() ? found->second : forgotten_ = Entry{};
  }

  std::deque<Entry> recent_;
  uint32_t first_recent_ = 0;
  std::unordered_map<uint32_t, Entry> older_;
  Entry forgotten_;
};

}  // namespace heapscope::trace
