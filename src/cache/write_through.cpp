#include "cache/write_through.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"
#include "rules/formats/formats.h"

namespace freshet::cache {

std::size_t WriteThrough::write(std::span<const RoutedWrite> writes, Instant deadline) {
  std::vector<db::Write> statements;
  std::vector<std::string> keys;
  for (const auto& [route, write] : writes) {
    statements.push_back(statement_for(*route, write));
    keys.push_back(write.key);
    std::ranges::move(cache_.stored_spellings(*route, write.key, deadline), std::back_inserter(keys));
  }
  std::string doubt;
  // The pool tries again after a lost connection, which is safe only as long as no commit has been sent.
  const std::size_t matched = sessions_.use(deadline, [&](db::WriteSession& session) {
    const std::vector<db::Written> written = session.begin(statements, deadline);
    for (std::size_t index = 0; index < writes.size(); ++index) {
      if (written[index].matched || !writes[index].write.value) continue;
      session.rollback();
      throw model::Refused(
          fmt::format("`write` matched no row for {}, so nothing was written", quoted(writes[index].write.key)));
    }
    try {
      session.commit();
    } catch (const ConnectionError& error) {
      doubt = fmt::format("the write may or may not have been committed: {}", error.what());
    }
    return static_cast<std::size_t>(std::ranges::count(written, true, &db::Written::matched));
  });
  try {
    cache_.invalidate(keys);
  } catch (const reader::NoBarrier&) {
    // The row has changed and its keys are gone, so the write has succeeded. WaryServers keeps replicas from undoing
    // that.
    log::debug("a write was invalidated with no position");
  } catch (const Error& error) {
    if (doubt.empty())
      doubt = fmt::format("the write was committed, but the old value may be read until the follower drops it: {}",
                          error.what());
  }
  if (!doubt.empty()) throw Error(doubt);
  return matched;
}

}  // namespace freshet::cache
