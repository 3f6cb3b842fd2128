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
  const trace::ResidentAccount* usual = analysis::usual_account(reader, processes);
  const size_t all = accounts.size();
  if (all > kMostAccounts) {
    accounts.erase(accounts.begin(), accounts.end() - kMostAccounts);
    if (std::find(accounts.begin(), accounts.end(), usual) == accounts.end()) accounts.front() = usual;
  }
  Answer answer(calls);
  answer.objects("accounts", accounts, [&](const trace::ResidentAccount* account) {
    output::write_account_keys(answer.results, calls, *account, kAccountRows);
    answer.field("process", account->process).field("usual", account == usual);
  });
  answer.field("omitted", all - accounts.size());
  return answer.close();
}

}  // namespace heapscope::web
