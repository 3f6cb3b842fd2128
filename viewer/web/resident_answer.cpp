#include <algorithm>

#include "analysis/events/resident.h"
#include "output/resident.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostAccounts = 24;
constexpr size_t kAccountRows = 10;

}  // namespace

std::string resident_answer(const trace::Reader& reader, const analysis::Calls& calls,
                            const std::vector<bool>& processes) {
  std::vector<const trace::ResidentAccount*> accounts = analysis::accounts_of(reader, processes);
  const trace::ResidentAccount* largest = analysis::largest_account(reader, processes);
  const size_t all = accounts.size();
  if (all > kMostAccounts) {
    accounts.erase(accounts.begin(), accounts.end() - kMostAccounts);
    if (std::find(accounts.begin(), accounts.end(), largest) == accounts.end()) accounts.front() = largest;
  }
  Answer answer(calls);
  const auto stack_of = [&](const auto& row) { return answer.stacks.add(row.stack); };
  answer.objects("accounts", accounts, [&](const trace::ResidentAccount* account) {
    output::write_resident(answer, reader, calls, *account, kAccountRows);
    answer.field("process", account->process).field("largest", account == largest);
    answer.column("survivorStacks", first_rows(account->survivors, kAccountRows), stack_of);
    answer.column("callStacks", first_rows(account->calls, kAccountRows), stack_of);
    for (const analysis::ResidentRow& row : analysis::resident_rows(*account)) {
      if (row.use == trace::Use::kMapped) answer.column("mappingStacks", first_rows(row.parts, kAccountRows), stack_of);
    }
  });
  answer.field("omitted", all - accounts.size());
  return answer.close();
}

}  // namespace heapscope::web
