// Gathers the properties that a kernel's functor and its launch give it, and passes them on to the
// library and to oxsycl-c++.
//
// A launch's properties travel in the kernel's name. So the Body stays the same, and one functor
// that is launched with two lists makes two kernels.
#pragma once

#include <sycl/detail/fwd.hpp>
#include <sycl/ext/oneapi/kernel_properties.hpp>

namespace sycl {
inline namespace ox_v2 {
namespace detail {

template <class Name, class List> struct name_with_properties;

template <class Name> struct name_parts {
  using name = Name;
  using list = oneapi::empty_properties_t;
};
template <class Name, class List> struct name_parts<name_with_properties<Name, List>> {
  using name = Name;
  using list = List;
};

/// The user's functor, without any wrapper that its launch adds.
template <class F> struct own_functor {
  using type = F;
};

/// The name that users know a kernel by. An unnamed kernel is named after its functor's type.
template <class Name, class Body, class Given = typename name_parts<Name>::name>
using shown_name = std::conditional_t<std::is_same_v<Given, unnamed>,
                                      typename own_functor<typename Body::functor>::type, Given>;

template <class List> inline constexpr bool affects_compilation = false;
template <class... Properties>
inline constexpr bool affects_compilation<oneapi::properties<Properties...>> =
    (oneapi::has_compile_time_kernel_effect_v<Properties> || ...);

/// The name under which to launch a functor or a `sycl::kernel`, which is among `Rest`.
template <class Name, class List, class... Rest> struct launch_name {
  static_assert(!affects_compilation<List> || !(std::is_same_v<std::decay_t<Rest>, kernel> || ...),
                "a sycl::kernel is already compiled, so it cannot be launched with this property");
  using type =
      std::conditional_t<affects_compilation<List>, name_with_properties<Name, List>, Name>;
};

template <class... Rest> inline constexpr bool starts_with_properties = false;
template <class First, class... Rest>
inline constexpr bool starts_with_properties<First, Rest...> =
    oneapi::is_property_list_v<std::decay_t<First>>;

template <class List> using if_properties = when<oneapi::is_property_list_v<List>>;

/// What a functor returns from `get(properties_tag)`.
template <class F, class = void> struct properties_of {
  using type = oneapi::empty_properties_t;
};
template <class F>
struct properties_of<F, std::enable_if_t<oneapi::is_property_list_v<std::decay_t<
                            decltype(std::declval<F &>().get(oneapi::properties_tag{}))>>>> {
  using type = std::decay_t<decltype(std::declval<F &>().get(oneapi::properties_tag{}))>;
};

/// The user sees no work-groups in such a Body, so properties about their size do not apply.
template <class Body, class = void> inline constexpr bool hides_groups = false;
template <class Body>
inline constexpr bool hides_groups<Body, std::enable_if_t<Body::hides_groups>> = true;

/// The first aspect is the one that `assume_indirect_calls` needs.
template <aspect... Aspects> struct OXSYCL_HIDDEN aspect_numbers {
  static constexpr std::uint32_t values[] = {OXSYCL_ASPECT_EXT_ONEAPI_VIRTUAL_FUNCTIONS,
                                             static_cast<std::uint32_t>(Aspects)...};
};

#ifdef __SYCL_DEVICE_ONLY__
/// oxsycl-c++ finds a kernel's requirements on the functions that its entry point calls.
template <class Property> OXSYCL_ANNOTATE(note_of(Property{})) OXSYCL_INLINE void mark_property() {}
#endif

/// All the properties of one kernel. The same one may be there twice.
template <bool HidesGroups, class... Properties> class property_set {
  template <class Property> using key = typename key_of<Property>::type;
  template <class One>
  static constexpr bool agrees =
      ((std::is_same_v<One, Properties> || !std::is_same_v<key<One>, key<Properties>>) && ...);
  static_assert((agrees<Properties> && ...),
                "the functor and its launch give one property different values");

public:
  static constexpr bool empty = sizeof...(Properties) == 0;

  static OXSYCL_INLINE void describe([[maybe_unused]] oxsycl_kernel_desc &desc) {
    if constexpr (calls_indirectly) set_aspects<>(desc);
    (describe_one(desc, static_cast<Properties *>(nullptr)), ...);
  }

#ifdef __SYCL_DEVICE_ONLY__
  static OXSYCL_INLINE void mark() { (mark_one<Properties>(), ...); }
#endif

private:
  static constexpr bool calls_indirectly =
      (std::is_same_v<key<Properties>, oneapi::calls_indirectly_key> || ...);

  template <aspect... Aspects> static void set_aspects(oxsycl_kernel_desc &desc) {
    desc.aspects = aspect_numbers<Aspects...>::values + !calls_indirectly;
    desc.aspect_count = sizeof...(Aspects) + calls_indirectly;
  }

  static void describe_one(oxsycl_kernel_desc &, void *) {}
  template <aspect... Aspects>
  static void describe_one(oxsycl_kernel_desc &desc,
                           oneapi::property_value<oneapi::device_has_key,
                                                  std::integral_constant<aspect, Aspects>...> *) {
    set_aspects<Aspects...>(desc);
  }
  template <std::uint32_t Size>
  static void describe_one(oxsycl_kernel_desc &desc, oneapi::sub_group_size_key::value_t<Size> *) {
    desc.required_sub_group_size = note_of(oneapi::sub_group_size<Size>).a;
  }
  template <class Key, std::size_t First, std::size_t... Rest>
  static void
  describe_one(oxsycl_kernel_desc &desc,
               oneapi::property_value<Key, size_constant<First>, size_constant<Rest>...> *) {
    if (HidesGroups) return;
    const std::size_t sizes[3] = {First, Rest...};
    for (int d = 0; d < 3; ++d) {
      if (std::is_same_v<Key, oneapi::work_group_size_key>) desc.required_group_size[d] = sizes[d];
      if (std::is_same_v<Key, oneapi::work_group_size_hint_key>) desc.group_size_hint[d] = sizes[d];
      if (std::is_same_v<Key, oneapi::max_work_group_size_key>) desc.max_group_size[d] = sizes[d];
    }
    if (std::is_same_v<Key, oneapi::max_linear_work_group_size_key>)
      desc.max_linear_group_size = First;
  }

#ifdef __SYCL_DEVICE_ONLY__
  template <class Property> static OXSYCL_INLINE void mark_one() {
    if constexpr (std::is_same_v<key<Property>, oneapi::sub_group_size_key> ||
                  (std::is_same_v<key<Property>, oneapi::work_group_size_key> && !HidesGroups))
      mark_property<Property>();
  }
#endif
};

template <bool HidesGroups, class Own, class Given> struct combined_properties;
template <bool HidesGroups, class... Own, class... Given>
struct combined_properties<HidesGroups, oneapi::properties<Own...>, oneapi::properties<Given...>> {
  using type = property_set<HidesGroups, Own..., Given...>;
};

template <class Name, class Body>
using kernel_properties =
    typename combined_properties<hides_groups<Body>,
                                 typename properties_of<typename Body::functor>::type,
                                 typename name_parts<Name>::list>::type;

} // namespace detail
} // namespace ox_v2
} // namespace sycl
