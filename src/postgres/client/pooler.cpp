#include "postgres/client/pooler.h"

#include <fmt/core.h>

#include <vector>

#include "base/text.h"

namespace freshet::postgres {

PoolerChoice take_pooler_option(const std::string& url) {
  // libpq reads the login, which may have a question mark, up to an @ that comes before any slash.
  const std::size_t scheme = url.find("://");
  if (scheme == std::string::npos) return {url};
  const std::size_t login_end = url.find_first_of("@/", scheme + 3);
  const std::size_t mark = url.find('?', login_end != std::string::npos && url[login_end] == '@' ? login_end : scheme);
  if (mark == std::string::npos) return {url};

  bool chosen = false;
  std::vector<std::string> others;
  for (const std::string_view option : split(std::string_view(url).substr(mark + 1), '&')) {
    if (option == "pooler=session") {
      chosen = true;
    } else if (option.starts_with("pooler=")) {
      throw ConfigError("`pooler` in the database URL can only be `session`. Freshet cannot share its sessions.");
    } else {
      others.emplace_back(option);
    }
  }
  if (!chosen) return {url};
  return {url.substr(0, mark) + (others.empty() ? "" : "?" + join(others, "&")), true};
}

void refuse_a_pooler(Connection& connection, int announced_pid, const std::string& url) {
  if (take_pooler_option(url).session_pooler) return;
  // A pooler greets its client before it has chosen a session, and so makes up the process id.
  if (connection.execute("select pg_catalog.pg_backend_pid()").number(0, 0) == announced_pid) return;
  throw ConnectionError(fmt::format(
      "{} is a pooler or proxy, such as PgBouncer, which could hand Freshet's session settings to other clients. Give "
      "PostgreSQL's own address. If it keeps one session for each connection, and resets it afterwards, you can add "
      "pooler=session to the URL's options instead.",
      connection.address()));
}

}  // namespace freshet::postgres
