// The typed C++20 layer over the core ABI. It adds types and no behaviour: core.h gives each
// contract, and docs/cpp.md lists the members that a node may declare.
#ifndef LOCKSTEP_CORE_HPP
#define LOCKSTEP_CORE_HPP

#include <cstdint>
#include <type_traits>

#include "core.h"

// Leads to `T` in the debug information. Inside a namespace, gcc would not record its address.
template <class T>
static const T* const lockstep_type_anchor = nullptr;

// The checker's own names are in `lockstep` too, and share a program with these in users' tests.
namespace lockstep::inline typed {

// As a message, record, request, reply, disk, key or value: any number of plain bytes.
using Bytes = lockstep_bytes;

// Stands for a type that a node does not declare.
struct Nothing {};

// Tables and the functions in them are `static`. The dynamic loader would share an inline variable
// between two builds of one core, and one build would then run the other's code.
namespace detail {

// The bytes of `T{}` ORed together. Reading padding makes it no constant expression.
template <class T>
constexpr unsigned initial_bits() {
  struct Raw {
    unsigned char bytes[sizeof(T)];
  };
  const Raw raw = __builtin_bit_cast(Raw, T{});
  unsigned bits = 0;
  for (const unsigned char byte : raw.bytes) bits |= byte;
  return bits;
}

template <class T>
concept EveryByteIsKnown = std::is_trivially_copyable_v<T> && std::is_default_constructible_v<T> &&
                           requires { typename std::bool_constant<initial_bits<T>() == 0>; };

// The second test is for floats, which fail the first without having padding.
template <class T>
concept Unpadded = std::has_unique_object_representations_v<T> || EveryByteIsKnown<T>;

template <class T>
concept Sizeless = std::is_empty_v<T> || std::is_same_v<T, Bytes>;

template <class T>
constexpr uint32_t size_of() {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                "Lockstep copies this type as bytes, so it must be trivially copyable and hold no "
                "pointer: replace containers and strings with arrays");
  static_assert(Sizeless<T> || !std::is_trivially_copyable_v<T> || Unpadded<T>,
                "Lockstep compares this type as bytes, so it must have no padding: reorder or "
                "widen its fields, or name the gap (-Wpadded shows where it is)");
  static_assert(alignof(T) <= 16, "Lockstep aligns this type to 16 bytes and no more");
  return Sizeless<T> ? 0 : sizeof(T);
}

template <class T>
constexpr lockstep_type type_of() {
  if constexpr (size_of<T>() == 0) return {};
  return {size_of<T>(), nullptr, static_cast<const void*>(&lockstep_type_anchor<T>)};
}

template <class T>
constexpr lockstep_type zeroed_type_of() {
  if constexpr (!std::is_trivially_default_constructible_v<T> && EveryByteIsKnown<T>) {
    static_assert(initial_bits<T>() == 0,
                  "this type starts as zero bytes, so its member initialisers would be ignored: "
                  "set the fields in on_start or init");
  }
  return type_of<T>();
}

template <class T>
Bytes bytes_of(const T& value) {
  if constexpr (std::is_same_v<T, Bytes>) return value;
  return {&value, size_of<T>()};
}

// A reference into the host's bytes, or a value where `T` has none of its own.
template <class T>
decltype(auto) view(const void* data, [[maybe_unused]] uint64_t size) {
  if constexpr (std::is_same_v<T, Bytes>) {
    return Bytes{data, size};
  } else if constexpr (std::is_empty_v<T>) {
    return T{};
  } else {
    return *static_cast<const T*>(data);
  }
}

// Detects a member by name alone, so that a private or mistyped handler is an error and not an
// ignored event: a name that both bases have is ambiguous.
struct Hooks {
  int on_start, on_message, on_timer, on_written, on_request, on_reset;
  int apply, requests, role_of, init, refuses;
};
template <class T>
struct Probe : std::conditional_t<std::is_final_v<T>, Nothing, T>, Hooks {};

}  // namespace detail

#define LOCKSTEP_DECLARES(T, member) \
  (requires { &T::member; } || !requires { &::lockstep::typed::detail::Probe<T>::member; })

#define LOCKSTEP_MEMBER_TYPE(Name, Fallback)                              \
  namespace detail {                                                      \
  template <class Node>                                                   \
  struct Name##Member : std::type_identity<Fallback> {};                  \
  template <class Node>                                                   \
    requires requires { typename Node::Name; }                            \
  struct Name##Member<Node> : std::type_identity<typename Node::Name> {}; \
  }                                                                       \
  template <class Node>                                                   \
  using Name##Of = typename detail::Name##Member<Node>::type

LOCKSTEP_MEMBER_TYPE(Settings, Nothing);
LOCKSTEP_MEMBER_TYPE(Message, Nothing);
LOCKSTEP_MEMBER_TYPE(Request, Nothing);
LOCKSTEP_MEMBER_TYPE(Reply, Nothing);
LOCKSTEP_MEMBER_TYPE(Record, Nothing);
LOCKSTEP_MEMBER_TYPE(Disk, RecordOf<Node>);
LOCKSTEP_MEMBER_TYPE(Timer, uint32_t);
#undef LOCKSTEP_MEMBER_TYPE

// ---- What a core may do -------------------------------------------------------------------------

// What every call into a core can see. Like the classes below it is a handle: pass it by value.
template <class Node>
class Call {
 public:
  explicit Call(lockstep_context* context) : context_(context) {}

  lockstep_context* raw() const { return context_; }
  uint32_t node() const { return context_->node; }
  uint32_t nodes() const { return context_->nodes; }
  decltype(auto) settings() const { return detail::view<SettingsOf<Node>>(context_->settings, 0); }
  [[noreturn]] void out_of_room(const char* what) const { lockstep_out_of_room(context_, what); }

  template <class T>
  T* scratch(uint64_t count) const {
    return static_cast<T*>(lockstep_scratch(context_, count * detail::size_of<T>()));
  }

 private:
  lockstep_context* context_;
};

// For `requests`.
template <class Node>
struct Clients : Call<Node> {
  using Call<Node>::Call;

  void offer(uint32_t node, const RequestOf<Node>& request = {}) const {
    const Bytes bytes = detail::bytes_of(request);
    lockstep_offer(this->raw(), node, bytes.data, static_cast<uint32_t>(bytes.size));
  }
};

// For a call that writes a state or a disk.
template <class Node, class State = Node>
struct Writer : Call<Node> {
  using Call<Node>::Call;

  uint32_t choose(uint32_t outcomes) const { return lockstep_choose(this->raw(), outcomes); }
  uint64_t state_size() const { return this->raw()->state_size; }

  // The state may move: from here on use the result, and not `this`.
  State& resize(uint64_t size) const {
    return *static_cast<State*>(lockstep_resize(this->raw(), size));
  }

  // Null, or Bytes with null `data`, when there is no such key.
  template <class Value, class Key>
  auto get(const Key& key) const {
    return found<Value>(lockstep_get(this->raw(), detail::bytes_of(key)));
  }
  template <class Key, class Value>
  void put(const Key& key, const Value& value) const {
    lockstep_put(this->raw(), detail::bytes_of(key), detail::bytes_of(value));
  }
  template <class Key>
  void erase(const Key& key) const {
    lockstep_erase(this->raw(), detail::bytes_of(key));
  }
  template <class Key>
  auto first_key() const {
    return found<Key>(lockstep_next_key(this->raw(), {}));
  }
  template <class Key>
  auto next_key(const Key& after) const {
    return found<Key>(lockstep_next_key(this->raw(), detail::bytes_of(after)));
  }

 private:
  template <class T>
  static auto found(Bytes bytes) {
    if constexpr (std::is_same_v<T, Bytes>) {
      return bytes;
    } else {
      return static_cast<const T*>(bytes.data);
    }
  }
};

// For a node's handlers.
template <class Node>
class Context : public Writer<Node> {
 public:
  Context(lockstep_context* context, uint64_t token) : Writer<Node>(context), token_(token) {}

  // Of the request being handled, and zero in any other event.
  uint64_t token() const { return token_; }

  void send(uint32_t to, const MessageOf<Node>& message = {}) const {
    const Bytes bytes = detail::bytes_of(message);
    lockstep_send(this->raw(), to, bytes.data, static_cast<uint32_t>(bytes.size));
  }
  void arm(TimerOf<Node> timer, uint64_t delay_ms) const {
    lockstep_arm(this->raw(), static_cast<uint32_t>(timer), delay_ms);
  }
  void cancel(TimerOf<Node> timer) const {
    lockstep_cancel(this->raw(), static_cast<uint32_t>(timer));
  }
  void persist(const RecordOf<Node>& record) const {
    const Bytes bytes = detail::bytes_of(record);
    lockstep_persist(this->raw(), bytes.data, static_cast<uint32_t>(bytes.size));
  }
  void reply(const ReplyOf<Node>& answer = {}) const { reply_to(token_, answer); }
  void reply_to(uint64_t token, const ReplyOf<Node>& answer = {}) const {
    const Bytes bytes = detail::bytes_of(answer);
    lockstep_reply(this->raw(), token, bytes.data, static_cast<uint32_t>(bytes.size));
  }

 private:
  uint64_t token_;
};

// For an action.
template <class State>
class Moves : public Writer<State> {
 public:
  Moves(lockstep_context* context, const State* now) : Writer<State>(context), now_(now) {}

  // Starts a successor as a copy of the state. The reference lasts until the next take.
  template <class... Arguments>
  State& take(Arguments... arguments) const {
    static_assert(sizeof...(Arguments) <= 4, "an action has at most four arguments");
    return *static_cast<State*>(
        lockstep_take(this->raw(), now_, sizeof(State), {{static_cast<int32_t>(arguments)...}}));
  }
  void withdraw() const { lockstep_withdraw(this->raw()); }

 private:
  const State* now_;
};

// ---- Describing a core --------------------------------------------------------------------------

namespace detail {

template <class Node>
void dispatch(Node& node, Context<Node> context, const lockstep_event& event) {
  if constexpr (LOCKSTEP_DECLARES(Node, on_start)) {
    if (event.kind == LOCKSTEP_START) {
      if constexpr (requires { node.on_start(context); }) {
        node.on_start(context);
      } else {
        node.on_start(context, view<DiskOf<Node>>(event.data, event.size));
      }
    }
  }
  if constexpr (LOCKSTEP_DECLARES(Node, on_message)) {
    if (event.kind == LOCKSTEP_MESSAGE) {
      node.on_message(context, event.peer, view<MessageOf<Node>>(event.data, event.size));
    }
  }
  if constexpr (LOCKSTEP_DECLARES(Node, on_timer)) {
    if (event.kind == LOCKSTEP_TIMER) {
      node.on_timer(context, static_cast<TimerOf<Node>>(event.timer));
    }
  }
  if constexpr (LOCKSTEP_DECLARES(Node, on_written)) {
    if (event.kind == LOCKSTEP_WRITTEN) {
      node.on_written(context, view<RecordOf<Node>>(event.data, event.size));
    }
  }
  if constexpr (LOCKSTEP_DECLARES(Node, on_request)) {
    if (event.kind == LOCKSTEP_REQUEST) {
      node.on_request(context, view<RequestOf<Node>>(event.data, event.size));
    }
  }
  if constexpr (LOCKSTEP_DECLARES(Node, on_reset)) {
    if (event.kind == LOCKSTEP_RESET) node.on_reset(context, event.peer);
  }
}

template <class Node>
static void step(lockstep_context* context, void* state, const lockstep_event* event) {
  if constexpr (std::is_empty_v<Node>) {
    Node stateless;
    dispatch(stateless, {context, event->token}, *event);
  } else {
    dispatch(*static_cast<Node*>(state), {context, event->token}, *event);
  }
}

template <class Node>
static void apply(lockstep_context* context, void* disk, const void* data, uint32_t size) {
  using Disk = DiskOf<Node>;
  static_assert(!Sizeless<Disk>, "`apply` needs a Disk type with at least one field");
  Disk& target = *static_cast<Disk*>(disk);
  const auto& record = view<RecordOf<Node>>(data, size);
  if constexpr (requires { Node::apply(target, record); }) {
    Node::apply(target, record);
  } else {
    Node::apply(Writer<Node, Disk>(context), target, record);
  }
}

template <class Node>
static void requests(lockstep_context* context) {
  Node::requests(Clients<Node>(context));
}

template <class Node>
static uint32_t role_of(const lockstep_context* context) {
  return Node::role_of(context->node, context->nodes, view<SettingsOf<Node>>(context->settings, 0));
}

template <class State>
static void init(lockstep_context* context, void* state) {
  static_cast<State*>(state)->init(Writer<State>(context));
}

// Taken from the parameter, since the member may be inherited.
template <class Owner, class State>
State state_of(void (Owner::*)(Moves<State>) const);

template <auto member>
static void next(lockstep_context* context, const void* state) {
  using State = decltype(state_of(member));
  const auto* now = static_cast<const State*>(state);
  (now->*member)(Moves<State>(context, now));
}

template <class Node>
constexpr lockstep_role describe_role() {
  lockstep_role role{};
  role.name = "node";
  if constexpr (requires { Node::role_name; }) role.name = Node::role_name;
  role.step = step<Node>;
  if constexpr (LOCKSTEP_DECLARES(Node, apply)) {
    role.apply = apply<Node>;
  } else {
    static_assert(std::is_same_v<DiskOf<Node>, RecordOf<Node>>,
                  "a Disk that differs from the Record needs `static void apply(Disk&, Record)`");
  }
  role.state = zeroed_type_of<Node>();
  role.disk = zeroed_type_of<DiskOf<Node>>();
  role.record = type_of<RecordOf<Node>>();
  if constexpr (std::is_enum_v<TimerOf<Node>>) role.timer = type_of<TimerOf<Node>>();
  return role;
}

template <class... Roles>
static constexpr lockstep_role role_table[] = {describe_role<Roles>()...};

template <class Node>
static constexpr auto setting_table = [] {
  struct {
    lockstep_setting items[std::extent_v<decltype(Node::settings)>];
  } table{};
  for (size_t i = 0; const lockstep_setting& setting : Node::settings) table.items[i++] = setting;
  return table;
}();

template <class Item, size_t count>
constexpr lockstep_list list_of(const Item (&items)[count]) {
  return {items, count, sizeof(Item)};
}

template <class Node>
constexpr lockstep_core named_core(const char* name) {
  lockstep_core core{};
  core.abi = LOCKSTEP_CORE_ABI;
  core.name = name;
  if constexpr (!std::is_empty_v<SettingsOf<Node>>) {
    static_assert(
        requires { Node::settings; },
        "list the fields of Settings in `static constexpr lockstep_setting settings[]`");
    core.settings = list_of(setting_table<Node>.items);
  }
  return core;
}

}  // namespace detail

// A core of nodes, with one role for each type. What belongs to the whole core (`settings`,
// `requests`, `role_of`, `default_nodes`) is taken from the first.
template <class Node, class... Others>
consteval lockstep_core nodes_core(const char* name) {
  static_assert(((std::is_same_v<SettingsOf<Node>, SettingsOf<Others>> &&
                  std::is_same_v<MessageOf<Node>, MessageOf<Others>> &&
                  std::is_same_v<RequestOf<Node>, RequestOf<Others>> &&
                  std::is_same_v<ReplyOf<Node>, ReplyOf<Others>>) &&
                 ...),
                "all roles share Settings, Message, Request and Reply: declare them in a base");
  static_assert(LOCKSTEP_DECLARES(Node, requests) || !(LOCKSTEP_DECLARES(Others, requests) || ...),
                "declare `requests` in the first role");
  lockstep_core core = detail::named_core<Node>(name);
  core.roles = detail::list_of(detail::role_table<Node, Others...>);
  if constexpr (LOCKSTEP_DECLARES(Node, role_of)) core.role_of = detail::role_of<Node>;
  if constexpr (LOCKSTEP_DECLARES(Node, requests)) core.requests = detail::requests<Node>;
  if constexpr (requires { Node::default_nodes; }) core.nodes = Node::default_nodes;
  core.message = detail::type_of<MessageOf<Node>>();
  core.request = detail::type_of<RequestOf<Node>>();
  core.reply = detail::type_of<ReplyOf<Node>>();
  return core;
}

// `member` is a `void (State::*)(Moves<State>) const`.
template <auto member>
consteval lockstep_action action(const char* name, const char* parameters = nullptr,
                                 lockstep_fairness fairness = LOCKSTEP_NEVER_OWED) {
  return {name, detail::next<member>, parameters, fairness, 0};
}

// A core of guarded actions. `actions` is a constexpr array at namespace scope.
template <class State, size_t count>
consteval lockstep_core actions_core(const char* name, const lockstep_action (&actions)[count]) {
  static_assert(!std::is_empty_v<State>, "the shared state needs at least one field");
  lockstep_core core = detail::named_core<State>(name);
  core.actions = detail::list_of(actions);
  if constexpr (LOCKSTEP_DECLARES(State, init)) core.init = detail::init<State>;
  if constexpr (requires { State::grows; }) core.grows = State::grows;
  core.state = detail::zeroed_type_of<State>();
  return core;
}

}  // namespace lockstep::inline typed

#endif
