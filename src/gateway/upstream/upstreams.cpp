#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {
namespace {

constexpr int kUnusedSeconds = 60;

}  // namespace

Upstreams::Upstreams(EventLoop& loop, ClientMemory& memory, redis::Endpoint endpoint, std::size_t most_bytes)
    : primaries_(std::move(endpoint)),
      context_{loop, memory, most_bytes, Login::of(primaries_.endpoint())},
      reading_(primaries_, [this](const redis::Host& host) { return open(own_login(), host); }),
      writing_(reading_),
      writing_resp3_(primaries_,
                     [this](const redis::Host& host) {
                       Login login = own_login();
                       login.resp3 = true;
                       return open(login, host);
                     }),
      behind_(reading_),
      outages_(loop, primaries_, reading_) {}

Upstreams::~Upstreams() {
  for (ConnectionGroup* links : {&writing_, &writing_resp3_, &behind_})
    links->for_each([](UpstreamConnection& link) { link.forget_callbacks(); });
}

std::shared_ptr<UpstreamConnection> Upstreams::open(const Login& login, const redis::Host& host) {
  const redis::Endpoint& endpoint = primaries_.endpoint();
  if (host.name.empty())
    return UpstreamConnection::unopened(context_, endpoint.address(), endpoint.topology->failure());
  std::shared_ptr<UpstreamConnection> link = UpstreamConnection::open(context_, endpoint.at(host), login);
  if (endpoint.topology) opened_[host].push_back(link);
  return link;
}

std::vector<std::string> Upstreams::users() const {
  std::vector<std::string> names;
  names.reserve(auth_sessions_.size());
  for (const auto& [user, entry] : auth_sessions_) names.push_back(user);
  return names;
}

std::shared_ptr<AuthSession> Upstreams::auth_session_for(const Login& login) {
  std::shared_ptr<AuthSession>& auth_session = auth_sessions_[login.user].auth_session;
  if (!auth_session || !auth_session->is_valid())
    auth_session = std::make_shared<AuthSession>(AuthSession{open({login.user, login.password}, outages_.live_host())});
  if (login.password && auth_session->accepted(*login.password) && on_new_password) on_new_password(login);
  return auth_session;
}

void Upstreams::learn_password(const Login& login) {
  const auto found = auth_sessions_.find(login.user);
  // If the user has been deleted and made again, its former clients must not be lent the new one's password.
  if (found != auth_sessions_.end() && login.password && !found->second.auth_session->link->is_closed())
    found->second.auth_session->accepted(*login.password);
}

UpstreamConnection& Upstreams::shared(const Login& login, const std::shared_ptr<AuthSession>& auth_session,
                                      const redis::Host& host, Traffic traffic) {
  Shared& kept =
      shared_.try_emplace({login.user, login.password.has_value(), login.database, login.resp3, traffic}, primaries_)
          .first->second;
  kept.unused_seconds = 0;
  return *kept.links.to(host, [&] {
    std::shared_ptr<UpstreamConnection> link =
        open(auth_session->lend({login.user, login.password, login.database, login.resp3}), host);
    // The user's clients then log in again, and those that cannot are closed.
    link->on_lost = [auth_session, lost = link.get()] {
      if (lost->was_refused()) auth_session->link->give_up("its password has been withdrawn");
    };
    return link;
  });
}

void Upstreams::watch() {
  using namespace std::chrono_literals;
  for (ConnectionGroup* links : {&reading_, &writing_, &writing_resp3_, &behind_}) links->watch(10s);
  for (auto& [user, entry] : auth_sessions_) {
    entry.unused_seconds = entry.auth_session.use_count() > 1 ? 0 : entry.unused_seconds + 1;
    if (entry.auth_session->is_valid()) entry.auth_session->link->keep_alive(nullptr);
  }
  for (auto& [login, entry] : shared_) {
    entry.links.watch(60s);
    ++entry.unused_seconds;
  }
  std::erase_if(auth_sessions_, [](const auto& entry) { return entry.second.unused_seconds > kUnusedSeconds; });
  std::erase_if(shared_, [](const auto& entry) {
    return entry.second.unused_seconds > kUnusedSeconds && entry.second.links.idle();
  });
  for (auto& [host, links] : opened_) std::erase_if(links, [](const auto& link) { return link.expired(); });
  std::erase_if(opened_, [](const auto& entry) { return entry.second.empty(); });
}

void Upstreams::leave_deposed() {
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  const std::shared_ptr<const redis::Layout> before = std::exchange(last_layout_, layout);
  // A cluster's former primary first gets the time to redirect what it has been sent.
  const Duration grace = primaries_.is_cluster() ? Millis(1000) : Millis(0);
  for (std::size_t index = 0; before && before != layout && index < before->nodes.size(); ++index) {
    if (const redis::Host& host = before->nodes[index].host; !layout->has(host)) deposed_[host] = now() + grace;
  }
  std::erase_if(deposed_, [&](const auto& entry) {
    const auto& [host, due] = entry;
    if (layout->has(host)) return true;
    if (now() < due) return false;
    for (const std::weak_ptr<UpstreamConnection>& opened : std::exchange(opened_[host], {})) {
      if (const std::shared_ptr<UpstreamConnection> link = opened.lock()) link->give_up("it is no longer a primary");
    }
    return true;
  });
}

}  // namespace freshet::gateway
