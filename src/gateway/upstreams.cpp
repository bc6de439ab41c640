#include "gateway/upstreams.h"

namespace freshet::gateway {
namespace {

constexpr int kUnusedSeconds = 60;

}  // namespace

Upstreams::Upstreams(EventLoop& loop, redis::Endpoint endpoint, std::size_t most_bytes)
    : loop_(loop),
      primaries_(std::move(endpoint)),
      login_(Login::of(primaries_.endpoint())),
      most_bytes_(most_bytes),
      reading_(primaries_, [this](const redis::Host& host) { return open(login_, host); }),
      writing_(reading_),
      writing_resp3_(primaries_,
                     [this](const redis::Host& host) {
                       Login login = login_;
                       login.resp3 = true;
                       return open(login, host);
                     }),
      behind_(reading_) {}

Upstreams::~Upstreams() {
  for (Links* links : {&writing_, &writing_resp3_, &behind_})
    links->for_each([](Link& link) { link.forget_callbacks(); });
}

std::shared_ptr<Link> Upstreams::open(const Login& login, const redis::Host& host) {
  std::shared_ptr<Link> link = Link::open(loop_, primaries_.endpoint().at(host), login, most_bytes_);
  if (primaries_.endpoint().topology) opened_[host].push_back(link);
  return link;
}

Link& Upstreams::door() {
  if (!door_ || door_->lost()) door_ = open({}, door_host_ = primaries_.any());
  return *door_;
}

std::shared_ptr<Pass> Upstreams::pass_for(const Login& login) {
  std::shared_ptr<Pass>& pass = passes_[login.user].pass;
  // In a cluster, the door's node is one that has just answered.
  const redis::Host host = primaries_.is_cluster() && door_ ? door_host_ : primaries_.any();
  if (!pass || !pass->is_valid()) pass = std::make_shared<Pass>(Pass{open({login.user, login.password}, host)});
  if (login.password) pass->accepted(*login.password);
  return pass;
}

Link& Upstreams::shared(const Login& login, const std::shared_ptr<Pass>& pass, const redis::Host& host) {
  Shared& kept = shared_.try_emplace({login.user, login.password.has_value(), login.database, login.resp3}, primaries_)
                     .first->second;
  kept.unused_seconds = 0;
  return *kept.links.to(host, [&] {
    std::shared_ptr<Link> link = open(pass->lend({login.user, login.password, login.database, login.resp3}), host);
    // The user's clients then log in again, and those that cannot are closed.
    link->on_lost = [pass, lost = link.get()] {
      if (lost->was_refused()) pass->link->give_up("its password has been withdrawn");
    };
    return link;
  });
}

void Upstreams::watch() {
  using namespace std::chrono_literals;
  for (Links* links : {&reading_, &writing_, &writing_resp3_, &behind_}) links->watch(10s);
  if (door_) door_->watch(10s);
  for (auto& [user, entry] : passes_) {
    entry.unused_seconds = entry.pass.use_count() > 1 ? 0 : entry.unused_seconds + 1;
    if (entry.pass->is_valid()) entry.pass->link->keep_alive(nullptr);
  }
  for (auto& [login, entry] : shared_) {
    entry.links.watch(60s);
    ++entry.unused_seconds;
  }
  std::erase_if(passes_, [](const auto& entry) { return entry.second.unused_seconds > kUnusedSeconds; });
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
    for (const std::weak_ptr<Link>& opened : std::exchange(opened_[host], {})) {
      if (const std::shared_ptr<Link> link = opened.lock()) link->give_up("it is no longer a primary");
    }
    return true;
  });
}

}  // namespace freshet::gateway
