#include "db/split_brain.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"

namespace freshet::db {

std::optional<WritableHost> HostSurvey::ask(std::size_t host) {
  constexpr Duration kAnswerWithin = std::chrono::seconds(2);
  // A connection that has lain idle may have been dropped, which says nothing of the host.
  for (bool is_new = false; !is_new;) {
    const Instant deadline = now() + kAnswerWithin;
    is_new = !hosts_[host];
    try {
      if (is_new) hosts_[host] = connect_(host, deadline);
      return hosts_[host](deadline);
    } catch (const Stopped&) {
      throw;
    } catch (const Error& error) {
      log::debug("a host of the database does not say whether it is writable: {}", error.what());
      hosts_[host] = nullptr;
    }
  }
  return std::nullopt;
}

std::string HostSurvey::split_brain() {
  std::optional<WritableHost> first;
  std::size_t first_host = 0;
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    std::optional<WritableHost> found = ask(host);
    if (!found || (first && first->server == found->server)) continue;
    // In a switchover the first has stopped taking writes by now.
    if (first && ask(first_host)) {
      return fmt::format(
          "the database's hosts {} and {} are both writable, so nothing is cached, vouched for or written to SQL. Make "
          "one of them read-only, or stop it.",
          first->address, found->address);
    }
    first = std::move(found);
    first_host = host;
  }
  return {};
}

}  // namespace freshet::db
