// NVIDIA's `wmma` instructions, for the architecture that is being built.
//
// They are assembly, because Clang's built-in functions take only generic pointers, and a load from
// local memory is fast only if the instruction names that space.
#pragma once

#include <sycl/detail/hw/hw.hpp>
#include <sycl/detail/matrix/slots.hpp>
#include <sycl/detail/matrix/types.hpp>
#include <sycl/detail/memory/address_space.hpp>

#ifdef OXSYCL_TARGET_PTX
namespace sycl {
inline namespace ox_v2 {
namespace detail::matrix::wmma {

using address_space = sycl::access::address_space;

/// The text of an instruction, which is built at compile time.
class text {
public:
  constexpr const char *data() const { return letters_; }
  constexpr std::size_t size() const { return size_; }

  constexpr text &operator<<(const char *word) {
    while (*word) letters_[size_++] = *word++;
    return *this;
  }
  constexpr text &operator<<(std::size_t number) {
    if (number >= 10) *this << number / 10;
    letters_[size_++] = static_cast<char>('0' + number % 10);
    return *this;
  }
  constexpr text &operator<<(layout order) {
    return *this << (order == layout::col_major ? ".col" : ".row");
  }
  constexpr text &operator<<(address_space space) {
    return *this << (is_global(space)                      ? ".global"
                     : space == address_space::local_space ? ".shared"
                                                           : "");
  }
  constexpr text &operator<<(const product &shape) {
    return *this << ".m" << shape.m << "n" << shape.n << "k" << shape.k;
  }
  constexpr text &operator<<(matrix_type type) {
    constexpr const char *names[] = {".bf16", ".f16", ".tf32", ".f32", ".f64", ".s8", ".s16",
                                     ".s32",  ".s64", ".u8",   ".u16", ".u32", ".u64"};
    return *this << names[static_cast<int>(type)];
  }
  /// Appends a list of consecutive operands.
  constexpr text &operands(std::size_t first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) *this << (i == 0 ? " {%" : ", %") << first + i;
    return *this << "}";
  }

private:
  char letters_[256] = {};
  std::size_t size_ = 0;
};

/// Returns a product that such a matrix is an operand of, or one whose sizes are 0. A `float`
/// accumulator of 16 by 16 has one form for all of its products.
constexpr product product_of(matrix_type type, use role, std::size_t rows, std::size_t cols) {
  for (const product &p : products)
    if (p.since <= __SYCL_CUDA_ARCH__ && type == (role == use::accumulator ? p.c : p.ab) &&
        rows == (role == use::b ? p.k : p.m) && cols == (role == use::a ? p.k : p.n))
      return p;
  return {};
}

/// No fragment has more registers than this. Every `asm` lists them all, and its text names those
/// that the instruction has.
inline constexpr std::size_t most_registers = 8;
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are constraints and names
#define OXSYCL_REGISTERS(kind, r)                                                                  \
  kind(r[0]), kind(r[1]), kind(r[2]), kind(r[3]), kind(r[4]), kind(r[5]), kind(r[6]), kind(r[7])
// NOLINTEND(bugprone-macro-parentheses)

/// The way in which `wmma` spreads a matrix over a warp. PTX leaves it unspecified, and it depends
/// on the GPU that runs the code.
template <class T, use Use, std::size_t Rows, std::size_t Cols, layout Layout> struct form {
  using element = storage_t<T>;
  static constexpr matrix_type type = type_of<T>();
  static constexpr layout order = Layout;
  static constexpr product shape = product_of(type, Use, Rows, Cols);
  static constexpr bool exists = shape.m != 0;

  /// The slots of each lane. Those of a `half` factor hold some elements several times.
  static constexpr std::uint32_t count =
      type == matrix_type::fp16 && Use != use::accumulator ? 16 : Rows * Cols / hw::warp_size;
  using word = typename slots<element, 1>::word;
  static constexpr std::size_t registers = count / slots<element, 1>::per_word;

  /// The instructions need rows and columns that start at multiples of 16 bytes. The extension
  /// makes that the program's duty only for `half` and `float`.
  static OXSYCL_INLINE bool takes(std::size_t stride) {
    return type == matrix_type::fp16 || type == matrix_type::fp32 ||
           (stride * sizeof(element) % 16 == 0 && stride <= UINT32_MAX);
  }

  template <address_space Space>
  static OXSYCL_INLINE void load(word *to, const void *from, std::size_t stride, layout as) {
    word r[most_registers];
    if (as == layout::col_major)
      load_as<Space, layout::col_major>(r, address<Space>(from), stride);
    else
      load_as<Space, layout::row_major>(r, address<Space>(from), stride);
    copy(r, to);
  }

  template <address_space Space>
  static OXSYCL_INLINE void store(const word *from, void *to, std::size_t stride, layout as) {
    word r[most_registers] = {};
    copy(from, r);
    if (as == layout::col_major)
      store_as<Space, layout::col_major>(r, address<Space>(to), stride);
    else
      store_as<Space, layout::row_major>(r, address<Space>(to), stride);
  }

  /// Returns the row-major index of the element in each of the caller's slots. It finds them by
  /// loading a matrix whose elements are their own indices.
  static OXSYCL_INLINE slots<std::uint32_t, count> indices() {
    const auto low = load_indices<0>();
    slots<std::uint32_t, count> found;
#pragma unroll
    for (std::uint32_t s = 0; s < count; ++s) found.set(s, low.get(s));
    if constexpr (sizeof(element) == 1 && Rows * Cols > 256) {
      const auto high = load_indices<8>();
#pragma unroll
      for (std::uint32_t s = 0; s < count; ++s) found.set(s, high.get(s) << 8 | low.get(s));
    }
    return found;
  }

  static OXSYCL_INLINE bool holds_in_all_lanes(bool x) { return __nvvm_vote_all_sync(~0U, x); }

  static OXSYCL_INLINE void copy(const word *from, word *to) {
#pragma unroll
    for (std::size_t i = 0; i < registers; ++i) to[i] = from[i];
  }

private:
  using bits = unsigned_of<sizeof(element)>;

  template <int Shift> struct alignas(32) index_table {
    bits at[Rows * Cols] = {};
    constexpr index_table() {
      for (std::size_t i = 0; i < Rows * Cols; ++i)
        at[Layout == layout::col_major ? i % Cols * Rows + i / Cols : i] =
            static_cast<bits>(i >> Shift);
    }
  };

  template <int Shift> static OXSYCL_INLINE slots<bits, count> load_indices() {
    static constexpr index_table<Shift> table;
    slots<bits, count> found;
    load<address_space::global_space>(found.words, table.at,
                                      Layout == layout::col_major ? Rows : Cols, Layout);
    return found;
  }

  /// Converts a generic address to one within the space.
  template <address_space Space> static OXSYCL_INLINE std::uint64_t address(const void *at) {
    // NOLINTBEGIN(google-readability-casting): no named cast changes the address space
    if constexpr (is_global(Space))
      return (std::uint64_t)(const __attribute__((opencl_global)) void *)at;
    else if constexpr (Space == address_space::local_space)
      return (std::uint64_t)(const __attribute__((opencl_local)) void *)at;
    else
      return (std::uint64_t)at;
    // NOLINTEND(google-readability-casting)
  }

  static constexpr text load_text(address_space space, layout as) {
    text t;
    t << "wmma.load." << (Use == use::a ? "a" : Use == use::b ? "b" : "c") << ".sync.aligned";
    t << as << shape << space << type;
    return t.operands(0, registers) << ", [%8], %9;";
  }
  static constexpr text store_text(address_space space, layout as) {
    text t;
    t << "wmma.store.d.sync.aligned" << as << shape << space << type << " [%8],";
    return t.operands(0, registers) << ", %9;";
  }

  template <address_space Space, layout As>
  static OXSYCL_INLINE void load_as(word *r, std::uint64_t at, std::uint32_t stride) {
    if constexpr (sizeof(word) == 8)
      asm volatile((load_text(Space, As))
                   : OXSYCL_REGISTERS("=l", r)
                   : "l"(at), "r"(stride)
                   : "memory");
    else
      asm volatile((load_text(Space, As))
                   : OXSYCL_REGISTERS("=r", r)
                   : "l"(at), "r"(stride)
                   : "memory");
  }
  template <address_space Space, layout As>
  static OXSYCL_INLINE void store_as(const word *r, std::uint64_t at, std::uint32_t stride) {
    if constexpr (sizeof(word) == 8)
      asm volatile((store_text(Space, As))::OXSYCL_REGISTERS("l", r), "l"(at), "r"(stride)
                   : "memory");
    else
      asm volatile((store_text(Space, As))::OXSYCL_REGISTERS("r", r), "l"(at), "r"(stride)
                   : "memory");
  }
};

template <class Fd, class Fa, class Fb, class Fc> constexpr text mma_text() {
  text t;
  t << "wmma.mma.sync.aligned" << Fa::order << Fb::order << Fa::shape << Fd::type;
  if (Fa::type != matrix_type::fp16) t << Fa::type << Fb::type;
  t << Fc::type;
  t.operands(0, Fd::registers) << ",";
  t.operands(most_registers, Fa::registers) << ",";
  t.operands(2 * most_registers, Fb::registers) << ",";
  return t.operands(3 * most_registers, Fc::registers) << ";";
}

/// Computes `d = a * b + c`, on the registers of matrices that have these forms.
template <class Fd, class Fa, class Fb, class Fc, class Word>
OXSYCL_INLINE void mma(Word *d, const Word *a, const Word *b, const Word *c) {
  Word rd[most_registers], ra[most_registers] = {}, rb[most_registers] = {},
                           rc[most_registers] = {};
  Fa::copy(a, ra);
  Fb::copy(b, rb);
  Fc::copy(c, rc);
  if constexpr (sizeof(Word) == 8)
    asm volatile((mma_text<Fd, Fa, Fb, Fc>())
                 : OXSYCL_REGISTERS("=l", rd)
                 : OXSYCL_REGISTERS("l", ra), OXSYCL_REGISTERS("l", rb), OXSYCL_REGISTERS("l", rc));
  else
    asm volatile((mma_text<Fd, Fa, Fb, Fc>())
                 : OXSYCL_REGISTERS("=r", rd)
                 : OXSYCL_REGISTERS("r", ra), OXSYCL_REGISTERS("r", rb), OXSYCL_REGISTERS("r", rc));
  Fd::copy(rd, d);
}
#undef OXSYCL_REGISTERS

} // namespace detail::matrix::wmma
} // namespace ox_v2
} // namespace sycl
#endif
