// The typed C++20 layer over model.h: properties. Only the checker reads them; they do not ship.
#ifndef LOCKSTEP_MODEL_HPP
#define LOCKSTEP_MODEL_HPP

#include "core.hpp"
#include "model.h"

namespace lockstep::inline typed {

// ---- Reading a world ----------------------------------------------------------------------------

template <class T>
using View = decltype(detail::view<T>(nullptr, 0));

template <class Message>
struct InFlight {
  uint32_t from;
  View<Message> message;
};

template <class Request>
struct Asked {
  uint32_t index;  // In the order of the offers.
  View<Request> request;
};

// The data of an event or an effect, whose kind says what `T` is.
template <class T, class Carrier>
View<T> payload(const Carrier& carrier) {
  return detail::view<T>(carrier.data, carrier.size);
}

namespace detail {

template <class Pair, class T>
Pair numbered(lockstep_item item) {
  return {item.number, payload<T>(item)};
}

template <class T>
T number(lockstep_item item) {
  return static_cast<T>(item.number);
}

}  // namespace detail

// The items of one part of a node, for a range-based `for`. Each is read only when it is reached,
// since the checker reuses an answer wherever what was read is the same.
template <auto convert>
class Items {
 public:
  struct End {};

  Items(const lockstep_world* world, lockstep_part part, uint32_t node)
      : world_(world), part_(part), node_(node), item_(lockstep_read(world, part, node, 0)) {}

  bool empty() const { return item_.data == nullptr; }
  uint32_t size() const {
    Items rest = *this;
    while (!rest.empty()) ++rest;
    return rest.index_ - index_;
  }

  Items begin() const { return *this; }
  End end() const { return {}; }
  bool operator==(End /*end*/) const { return empty(); }
  decltype(auto) operator*() const { return convert(item_); }
  Items& operator++() {
    item_ = lockstep_read(world_, part_, node_, ++index_);
    return *this;
  }

 private:
  const lockstep_world* world_;
  lockstep_part part_;
  uint32_t node_;
  uint32_t index_ = 0;
  lockstep_item item_;
};

// What a property may use even where it cannot read the world.
template <class Node>
class Judge {
 public:
  explicit Judge(const lockstep_world* world) : world_(world) {}

  const lockstep_world* raw() const { return world_; }
  decltype(auto) settings() const { return detail::view<SettingsOf<Node>>(world_->settings, 0); }
  uint32_t nodes() const { return world_->nodes; }

  // Gives the reason for a failure, as `printf` would, and returns false.
  __attribute__((format(printf, 2, 3))) bool fail(const char* format, ...) const {
    va_list arguments;
    va_start(arguments, format);
    world_->explain(world_, format, arguments);
    va_end(arguments);
    return false;
  }

 private:
  const lockstep_world* world_;
};

// `Node` is the state of an actions model, or any role. Name another role to read one of its nodes:
// `world.state<Client>(2)`.
template <class Node>
class World : public Judge<Node> {
 public:
  // Implicit, so that a property is any function that takes a World.
  World(const lockstep_world* world) : Judge<Node>(world) {}  // NOLINT(*-explicit-*)

  uint32_t subject() const { return this->raw()->subject; }
  const Node& shared() const { return *static_cast<const Node*>(this->raw()->shared); }

  template <class Role = Node>
  View<Role> state(uint32_t node) const {
    return *items<Role>(LOCKSTEP_PART_STATE, node);
  }
  template <class Role = Node>
  View<DiskOf<Role>> disk(uint32_t node) const {
    return *items<DiskOf<Role>>(LOCKSTEP_PART_DISK, node);
  }
  template <class History>
  View<History> history() const {
    return *items<History>(LOCKSTEP_PART_HISTORY, 0);
  }

  template <class Role = Node>
  auto pending(uint32_t node) const {
    return items<RecordOf<Role>>(LOCKSTEP_PART_PENDING, node);
  }
  template <class Role = Node>
  auto timers(uint32_t node) const {
    return Items<detail::number<TimerOf<Role>>>(this->raw(), LOCKSTEP_PART_TIMERS, node);
  }
  auto replies(uint32_t node) const { return items<ReplyOf<Node>>(LOCKSTEP_PART_REPLIES, node); }
  template <class Key>
  auto keys(uint32_t node = 0) const {
    return items<Key>(LOCKSTEP_PART_KEYS, node);
  }
  template <class Value>
  auto values(uint32_t node = 0) const {
    return items<Value>(LOCKSTEP_PART_VALUES, node);
  }
  auto inbox(uint32_t node) const {
    return pairs<InFlight, MessageOf<Node>>(LOCKSTEP_PART_INBOX, node);
  }
  auto asked(uint32_t node) const {
    return pairs<Asked, RequestOf<Node>>(LOCKSTEP_PART_ASKED, node);
  }

 private:
  template <class T>
  auto items(lockstep_part part, uint32_t node) const {
    return Items<payload<T, lockstep_item>>(this->raw(), part, node);
  }
  template <template <class> class Pair, class T>
  auto pairs(lockstep_part part, uint32_t node) const {
    return Items<detail::numbered<Pair<T>, T>>(this->raw(), part, node);
  }
};

// ---- Watching steps -----------------------------------------------------------------------------

template <class Node>
class Step : public Judge<Node> {
 public:
  struct Effects {
    const lockstep_effect* first;
    uint64_t count;
    const lockstep_effect* begin() const { return first; }
    const lockstep_effect* end() const { return first + count; }
  };

  // Implicit, like that of World.
  Step(const lockstep_step* step)
      : Judge<Node>(step->world), step_(step) {}  // NOLINT(*-explicit-*)

  uint32_t node() const { return step_->node; }
  bool has_event() const { return step_->event != nullptr; }  // False in an actions model.
  const lockstep_event& event() const { return *step_->event; }
  Effects effects() const { return {step_->effects, step_->effect_count}; }
  uint32_t action() const { return step_->action; }
  int32_t argument(uint32_t index) const { return step_->arguments.values[index]; }

  template <class Role = Node>
  View<Role> before() const {
    return payload<Role>(step_->before);
  }
  template <class Role = Node>
  View<Role> after() const {
    return payload<Role>(step_->after);
  }

 private:
  const lockstep_step* step_;
};

// ---- Properties ---------------------------------------------------------------------------------

namespace detail {

template <auto function, class Result, class... Arguments>
static Result forward(Arguments... arguments) {
  return function(arguments...);
}

template <class History, class Watched>
History history_of(bool (*)(History&, Watched));
template <class Watched>
Nothing history_of(bool (*)(Watched));

template <auto observer>
static bool observe([[maybe_unused]] void* history, const lockstep_step* step) {
  using History = decltype(history_of(observer));
  if constexpr (std::is_same_v<History, Nothing>) {
    return observer(step);
  } else {
    return observer(*static_cast<History*>(history), step);
  }
}

template <class Node, class Object>
static void perform(const void* settings, void* object, const void* request, void* reply) {
  static_assert(
      !std::is_same_v<RequestOf<Node>, Bytes> && !Sizeless<ReplyOf<Node>> && !Sizeless<Object>,
      "linearizability needs a Request of fixed size, and a Reply and an object with fields");
  Object& target = *static_cast<Object*>(object);
  const auto& asked = view<RequestOf<Node>>(request, 0);
  auto& answer = *static_cast<ReplyOf<Node>*>(reply);
  if constexpr (requires { target.perform(asked); }) {
    answer = target.perform(asked);
  } else {
    answer = target.perform(view<SettingsOf<Node>>(settings, 0), asked);
  }
}

template <class Node, class Object>
static bool refuses(const void* reply) {
  return Object::refuses(*static_cast<const ReplyOf<Node>*>(reply));
}

template <class Node, class Object>
constexpr lockstep_sequential describe_sequential() {
  lockstep_sequential sequential{zeroed_type_of<Object>(), perform<Node, Object>, nullptr};
  if constexpr (LOCKSTEP_DECLARES(Object, refuses)) sequential.refuses = refuses<Node, Object>;
  return sequential;
}

template <class Node, class Object>
static constexpr lockstep_sequential sequential = describe_sequential<Node, Object>();

}  // namespace detail

// Made by the functions below, for LOCKSTEP_MODEL.
struct Property : lockstep_property {
  constexpr Property(const char* title, lockstep_property_kind sort) : lockstep_property{} {
    name = title;
    kind = sort;
  }

  // The property stands once for each `world.subject()` below `count(world)`.
  template <auto count>
  constexpr Property for_each() const {
    Property property = *this;
    property.subjects = detail::forward<count, uint32_t>;
    return property;
  }
  constexpr Property for_each_node() const { return for_each<lockstep_each_node>(); }

  // `observer` is a `bool(History&, Step<Node>)`, or a `bool(Step<Node>)`.
  template <auto observer>
  constexpr Property watching() const {
    Property property = *this;
    property.observe = detail::observe<observer>;
    property.history = detail::zeroed_type_of<decltype(detail::history_of(observer))>();
    return property;
  }
};

namespace detail {

template <auto holds>
constexpr Property judging(const char* name, lockstep_property_kind kind) {
  Property property(name, kind);
  property.holds = forward<holds, bool>;
  return property;
}

}  // namespace detail

// `holds`, `premise` and `goal` are each a `bool(World<Node>)`. model.h says what each kind means.

template <auto holds>
constexpr Property invariant(const char* name) {
  return detail::judging<holds>(name, LOCKSTEP_KIND_INVARIANT);
}

template <auto holds>
constexpr Property witness(const char* name) {
  return detail::judging<holds>(name, LOCKSTEP_KIND_WITNESS);
}

template <auto holds>
constexpr Property when_quiescent(const char* name) {
  return detail::judging<holds>(name, LOCKSTEP_KIND_QUIESCENCE);
}

template <auto goal>
constexpr Property eventually(const char* name) {
  return detail::judging<goal>(name, LOCKSTEP_KIND_EVENTUALLY);
}

template <auto goal>
constexpr Property always_eventually(const char* name) {
  return detail::judging<goal>(name, LOCKSTEP_KIND_ALWAYS_EVENTUALLY);
}

template <auto premise, auto goal>
constexpr Property leads_to(const char* name) {
  Property property = detail::judging<goal>(name, LOCKSTEP_KIND_LEADS_TO);
  property.premise = detail::forward<premise, bool>;
  return property;
}

template <auto goal>
constexpr Property can_reach(const char* name) {
  return detail::judging<goal>(name, LOCKSTEP_KIND_CAN_REACH);
}

template <auto goal>
constexpr Property reaches_within(const char* name, uint32_t steps) {
  Property property = detail::judging<goal>(name, LOCKSTEP_KIND_REACHES_WITHIN);
  property.steps = steps;
  return property;
}

// `allows` is a `bool(World<Node> before, World<Node> after)`.
template <auto allows>
constexpr Property action_property(const char* name) {
  Property property(name, LOCKSTEP_KIND_ACTION);
  property.allows = detail::forward<allows, bool>;
  return property;
}

template <auto observer>
constexpr Property step_property(const char* name) {
  return Property(name, LOCKSTEP_KIND_STEP).watching<observer>();
}

// `Object` has `Reply perform([const Settings&,] Request)`, and may have `static bool
// refuses(Reply)`.
template <class Node, class Object>
constexpr Property linearizable(const char* name) {
  Property property(name, LOCKSTEP_KIND_LINEARIZABLE);
  property.sequential = &detail::sequential<Node, Object>;
  return property;
}

}  // namespace lockstep::inline typed

// As in C, but without compound literals, which C++ lacks.
#undef LOCKSTEP_MODEL
#define LOCKSTEP_MODEL(name, core, ...)                                            \
  static constexpr lockstep_property lockstep_properties_##name[] = {__VA_ARGS__}; \
  LOCKSTEP_DECLARE_MODEL(name);                                                    \
  constinit const lockstep_model lockstep_model_##name = {                         \
      LOCKSTEP_MODEL_ABI, &(core), ::lockstep::typed::detail::list_of(lockstep_properties_##name)}

#endif
