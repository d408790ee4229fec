// SYCL 2020: "Event class".
#pragma once

#include <sycl/device.hpp>

#include <initializer_list>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <std::uint32_t Which> struct event_time {
  using return_type = std::uint64_t;
  static constexpr std::uint32_t which = Which;
};

} // namespace detail

namespace info {

enum class event_command_status : std::uint32_t {
  submitted = OXSYCL_EVENT_STATUS_SUBMITTED,
  running = OXSYCL_EVENT_STATUS_RUNNING,
  complete = OXSYCL_EVENT_STATUS_COMPLETE
};

namespace event {
struct command_execution_status {
  using return_type = event_command_status;
  static return_type get(const oxsycl_event *raw) {
    return static_cast<return_type>(detail::ask<std::uint32_t>(oxsycl_event_get_status, raw));
  }
};
} // namespace event

namespace event_profiling {
struct command_submit : detail::event_time<OXSYCL_EVENT_TIME_SUBMIT> {};
struct command_start : detail::event_time<OXSYCL_EVENT_TIME_START> {};
struct command_end : detail::event_time<OXSYCL_EVENT_TIME_END> {};
} // namespace event_profiling
} // namespace info

class event : public detail::reference<event, oxsycl_event> {
public:
  event() { detail::check(oxsycl_event_create_completed(handle_.out())); }

  backend get_backend() const noexcept {
    return static_cast<backend>(
        detail::ask<std::uint32_t>(oxsycl_event_get_backend, handle_.get()));
  }
  OXSYCL_DEPRECATED("SYCL 2020 has no host events") bool is_host() const { return false; }
  template <class Event = event> std::vector<Event> get_wait_list() const {
    return detail::ask_objects<Event, oxsycl_event>(oxsycl_event_get_wait_list, handle_.get());
  }

  void wait() const { detail::check(oxsycl_event_wait(handle_.get())); }
  void wait_and_throw() const {
    wait();
    detail::check(oxsycl_event_throw_asynchronous(handle_.get()));
  }
  template <class Event = event> static void wait(const std::vector<Event> &eventList) {
    for (const event &e : eventList) e.wait();
  }
  template <class Event = event> static void wait_and_throw(const std::vector<Event> &eventList) {
    wait(eventList);
    for (const event &e : eventList) e.wait_and_throw();
  }

  template <typename Param> typename Param::return_type get_info() const {
    return Param::get(handle_.get());
  }
  template <typename Param> typename Param::return_type get_backend_info() const {
    detail::no_backend_info();
  }
  template <typename Param> typename Param::return_type get_profiling_info() const {
    return detail::ask<std::uint64_t>(oxsycl_event_get_time, handle_.get(), Param::which);
  }

private:
  friend struct detail::access;
  explicit event(detail::handle<oxsycl_event> owner) noexcept : reference(std::move(owner)) {}
};

namespace detail {

/// A parameter that borrows an event, a vector of them or a braced list, and allocates nothing.
class event_list {
public:
  event_list() = default;
  event_list(const event &one) : first_(&one), size_(1) {}
  event_list(const std::initializer_list<event> &list) : event_list(list.begin(), list.size()) {}
  template <class Allocator>
  event_list(const std::vector<event, Allocator> &list) : event_list(list.data(), list.size()) {}

  // Whatever converts to those, such as a future of oneDPL's. `kept` lives until the end of the
  // caller's expression.
  template <class T,
            when<std::is_convertible_v<T, event> && !std::is_base_of_v<event, std::decay_t<T>>> = 0>
  event_list(T &&one, event &&kept = event()) : event_list(kept = std::forward<T>(one)) {}
  template <class T, class List = std::vector<late<event, std::decay_t<T>>>,
            when<!std::is_convertible_v<T, event> && std::is_convertible_v<T, List> &&
                 !std::is_base_of_v<List, std::decay_t<T>> &&
                 !std::is_same_v<std::decay_t<T>, std::initializer_list<event>>> = 0>
  event_list(T &&list, List &&kept = List()) : event_list(kept = List(std::forward<T>(list))) {}

  const event *begin() const { return first_; }
  const event *end() const { return first_ + size_; }

private:
  event_list(const event *first, std::size_t size) : first_(first), size_(size) {}

  const event *first_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace detail
} // namespace ox_v2
} // namespace sycl

template <> struct std::hash<sycl::event> : sycl::detail::reference_hash<sycl::event> {};
