#include "gateway/auth/login.h"

#include "base/text.h"

namespace freshet::gateway {

Login Login::of(const redis::Endpoint& endpoint) {
  Login login{.database = endpoint.database};
  if (!endpoint.user.empty()) login.user = endpoint.user;
  if (!endpoint.user.empty() || !endpoint.password.empty()) login.password = endpoint.password;
  return login;
}

redis::Pipeline Login::greeting() const {
  redis::Pipeline commands;
  if (selector) {
    commands.add({"RESET"});
    if (selector->password) commands.add({"AUTH", selector->user, *selector->password});
    commands.add({"SELECT", std::to_string(database)});
  }
  // A user who needs no password takes any.
  if (password || selector) commands.add({"AUTH", user, password.value_or("")});
  if (resp3) commands.add({"HELLO", "3"});
  if (database != 0 && !selector) commands.add({"SELECT", std::to_string(database)});
  if (!name.empty()) commands.add({"HELLO", resp3 ? "3" : "2", "SETNAME", name});
  return commands;
}

bool Login::try_spare(std::string_view error) {
  if (spare_passwords.empty() || error.find("WRONGPASS") > 1) return false;
  password = std::move(spare_passwords.back());
  spare_passwords.pop_back();
  return true;
}

bool Login::try_selector(std::string_view error, const Login& gateway) {
  if (selector || database == 0 || !error.starts_with("NOPERM")) return false;
  selector = std::make_shared<const Login>(gateway);
  return true;
}

Login Login::after(const redis::Request& request) const {
  Login next = *this;
  const std::string command = upper_case(request.front());
  if (command == "AUTH" && request.size() > 1) {
    next.user = request.size() > 2 ? request[1] : "default";
    next.password = request.back();
  } else if (command == "SELECT") {
    next.database = parse_integer<int>(request.back()).value_or(database);
  } else if (command == "CLIENT" && upper_case(request[1]) == "SETNAME") {
    next.name = request.back();
  } else if (command == "HELLO" && request.size() > 1) {
    next.resp3 = request[1] == "3";
    for (std::size_t at = 2; at + 1 < request.size(); at += 2) {
      // Redis reads an option only up to a NUL.
      if (upper_case(request[at].substr(0, request[at].find('\0'))) != "AUTH") {
        next.name = request[at + 1];
      } else if (at + 2 < request.size()) {
        next.user = request[++at];
        next.password = request[at + 1];
      }
    }
  }
  return next;
}

bool is_about_login(const redis::Request& request) {
  return redis::has_word(request, 1, "SETNAME") || redis::has_word(request, 1, "SETINFO") ||
         redis::has_word(request, 1, "CAPA");
}

}  // namespace freshet::gateway
