#include "redis/client/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/host_list.h"
#include "base/text.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

/// A node that does not know a name for another, or for itself, means the host that it was reached by.
Host announced_host(std::string_view name, std::uint16_t port, const Host& from) {
  return {name.empty() || name == "?" ? from.name : std::string(without_brackets(name)), port};
}

}  // namespace

std::optional<Host> host_in(std::string_view address, const Host& from) {
  const std::optional<HostAndPort> parts = split_port(address);
  if (!parts) return std::nullopt;
  return announced_host(parts->host, parts->port, from);
}

Layout Layout::of_cluster(const Reply& slots, const Host& asked, const std::set<std::string>& failed) {
  std::map<std::string, Node> by_id;
  for (const Reply& range : slots.elements) {
    const Reply& primary = element(range, 2);
    if (failed.contains(element(primary, 2).text)) continue;
    Node& node = by_id[element(primary, 2).text];
    node.host =
        announced_host(element(primary, 0).text, static_cast<std::uint16_t>(element(primary, 1).integer), asked);
    node.slots |= model::decode_slots(fmt::format("{}-{}", element(range, 0).integer, element(range, 1).integer));
  }
  if (by_id.empty()) throw FormatError("no node has any slots");

  Layout layout{.owners = std::vector<std::uint16_t>(model::kSlots)};
  for (auto& [id, node] : by_id) {
    node.id = id;
    node.home = model::home_slot(node.slots).value_or(0);
    layout.nodes.push_back(std::move(node));
  }
  std::ranges::sort(layout.nodes, {}, &Node::home);
  for (std::size_t index = 0; index < layout.nodes.size(); ++index) {
    for (std::size_t slot = 0; slot < model::kSlots; ++slot) {
      if (layout.nodes[index].slots[slot]) layout.owners[slot] = static_cast<std::uint16_t>(index);
    }
  }
  return layout;
}

bool Layout::has(const Host& host) const {
  return std::ranges::find(nodes, host, &Node::host) != nodes.end();
}

Survey Survey::parse(std::string_view text) {
  constexpr std::size_t kFieldsBeforeSlots = 8;
  Survey survey;
  for (const std::string_view line : split(trim(text), '\n')) {
    const std::vector<std::string_view> fields = split(trim(line), ' ');
    if (fields.size() < kFieldsBeforeSlots) throw FormatError("Redis sent a list of nodes of an unexpected form");
    const auto is = [flags = split(fields[2], ',')](std::string_view flag) {
      return std::ranges::find(flags, flag) != flags.end();
    };
    const bool myself = is("myself");
    if (myself) survey.id = fields[0];
    const std::optional<Host> host = host_in(fields[1].substr(0, fields[1].find('@')), {});
    if (is("fail")) {
      survey.failed.emplace(fields[0]);
      for (const std::string_view range : std::span(fields).subspan(kFieldsBeforeSlots))
        survey.orphaned[host.value_or(Host())] |= model::decode_slots(range);
      continue;
    }
    if (host && !myself && is("master") && !is("noaddr") && fields.size() == kFieldsBeforeSlots) {
      survey.slotless.insert(*host);
    }
    for (const std::string_view range : std::span(fields).subspan(kFieldsBeforeSlots)) {
      if (range.starts_with('[')) {  // "[93->-ID]" or "[93-<-ID]"
        survey.moving |= model::decode_slots(range.substr(1, range.find('-') - 1));
      } else {
        (myself ? survey.owned : survey.others[std::string(fields[0])]) |= model::decode_slots(range);
      }
    }
  }
  return survey;
}

bool is_about_slot(const Reply& reply) {
  return reply.type == Reply::Type::error &&
         (reply.text.starts_with("MOVED ") || reply.text.starts_with("ASK ") || reply.text.starts_with("TRYAGAIN"));
}

}  // namespace freshet::redis
