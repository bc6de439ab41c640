#include "gateway/near/own_changes.h"

#include <utility>

namespace freshet::gateway {
namespace {

bool changes_rights(const redis::Request& request) {
  return redis::has_word(request, 0, "ACL") &&
         (redis::has_word(request, 1, "SETUSER") || redis::has_word(request, 1, "DELUSER") ||
          redis::has_word(request, 1, "LOAD"));
}

}  // namespace

void OwnChanges::note(std::uint64_t number, const Command& command, const redis::Request& request,
                      const RequestPlan& plan, bool is_queued) {
  if (!reads_keys(command.role) && (command.writes || command.runs_script || writes_keys(command.role))) {
    for (const auto& [place, match] : plan.keys) {
      if (match && match.rule().near) next_.keys.push_back(match.key);
    }
  }
  next_.of_all_keys = next_.of_all_keys || command.role == CommandRole::flush;
  next_.of_rights = next_.of_rights || changes_rights(request);
  if (is_queued && command.role != CommandRole::exec) return;
  if (!next_.keys.empty() || next_.of_all_keys || next_.of_rights) running_.emplace(number, std::exchange(next_, {}));
}

void OwnChanges::forget(std::uint64_t number) {
  const auto changes = running_.extract(number);
  if (!changes) return;
  for (const std::string& key : changes.mapped().keys) near_.forget(key);
  if (changes.mapped().of_all_keys) near_.forget_all();
  if (changes.mapped().of_rights) rights_.doubt_all();
}

}  // namespace freshet::gateway
