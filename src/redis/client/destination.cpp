#include "redis/client/destination.h"

#include "base/text.h"

namespace freshet::redis {

std::optional<Redirect> Redirect::parse(std::string_view error, const Host& from) {
  const bool is_ask = error.starts_with("ASK ");
  if (!is_ask && !error.starts_with("MOVED ")) return std::nullopt;
  const std::optional<Host> host = host_in(trim(error.substr(error.rfind(' '))), from);
  const auto slot = parse_integer<std::uint16_t>(split(error, ' ')[1]);
  if (!host || !slot || *slot >= model::kSlots) return std::nullopt;
  return Redirect{*host, *slot, is_ask};
}

Destination::Next Destination::follow(std::string_view error, Topology& topology) {
  constexpr int kMostHops = 4;
  const std::optional<Redirect> redirect = Redirect::parse(error, host_);
  if (!redirect) return error.starts_with("TRYAGAIN") ? Next::try_later : Next::deliver;

  const std::shared_ptr<const Layout> known = topology.layout(Instant());
  if (!redirect->is_ask && known->nodes[known->owner(redirect->slot)].host != redirect->host) topology.doubt();
  if (hops_++ == kMostHops) return Next::unsettled;
  host_ = redirect->host;
  needs_asking_ = redirect->is_ask;
  return Next::resend;
}

Pipeline Destination::wrap(std::string_view command) const {
  Pipeline pipeline;
  if (needs_asking_) pipeline.add({"ASKING"});
  pipeline.add_encoded(command);
  return pipeline;
}

}  // namespace freshet::redis
