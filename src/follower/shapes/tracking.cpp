#include "follower/shapes/tracking.h"

#include "base/random.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {
namespace {

std::string refusal_of(const db::Schema& schema, std::size_t rule) {
  if (std::string why = rules::why_uncached(schema, rule); !why.empty()) return why;
  const db::Derivation& derivation = schema.derivations.at(rule);
  const auto is_there = [&schema](const db::Dependency& entry) { return schema.tables.at(entry.table).exists(); };
  if (!derivation.blocked && std::ranges::all_of(derivation.on, is_there)) return {};
  return "one of its tables is locked, or has just gone. That will be tried again.";
}

model::Tracking tracking_of(const rules::Rule& rule, const db::Derivation& derivation) {
  model::Tracking tracking{.meaning = digest(rule.definition + derivation.meaning), .picks = {0}};
  for (const db::Placeholder& placeholder : derivation.placeholders)
    tracking.anchors.push_back(
        {placeholder.folding, placeholder.folding == model::Folding::none ? placeholder.shape : ""});
  for (const db::Dependency& entry : derivation.on) {
    model::AnchorSet pick = 0;
    for (std::size_t place = 0; place < entry.bindings.size(); ++place) {
      if (entry.bindings[place].from != db::Binding::From::nowhere) pick |= 1U << place;
    }
    tracking.picks.insert(pick);
  }
  return tracking;
}

}  // namespace

std::string new_incarnation() {
  return model::fixed_hex(random_number());
}

model::KnownShape track_shape(const rules::Rules& rules, std::size_t rule, const db::Schema& schema,
                              const model::KnownShape* earlier) {
  const db::ShapeQuery& query = rules[rule].shape.value();
  const db::Derivation& derivation = schema.derivations.at(rule);
  model::KnownShape known{
      .shape = {query.sql.text(), query.path}, .refusal = refusal_of(schema, rule), .malformed = derivation.broken};
  if (!known.refusal.empty()) return known;
  model::Tracking& tracking = known.tracking.emplace(tracking_of(rules[rule], derivation));
  if (earlier != nullptr && earlier->tracking) tracking.incarnation = earlier->tracking->incarnation;
  if (earlier == nullptr || earlier->tracking != tracking) tracking.incarnation = new_incarnation();
  return known;
}

}  // namespace freshet::follower
