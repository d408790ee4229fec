// A cluster of stars under its own gravity. Energy is conserved, which checks the result.
#include <sycl/sycl.hpp>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>

namespace {

constexpr std::size_t stars = 8192;
constexpr int steps = 50;
constexpr float dt = 0.01f, mass = 1.0f / stars;
constexpr float softening = 0.01f; // squared; it keeps close passes finite

// One array for each coordinate, which suits both vector units and GPUs.
struct vectors {
  float x[stars], y[stars], z[stars];
};

struct cluster {
  vectors position, velocity;
  float kinetic, potential;
};

// Stars at rest, at pseudo-random places in a cube.
void scatter(cluster &c) {
  unsigned seed = 1;
  c = {};
  for (float *axis : {c.position.x, c.position.y, c.position.z})
    for (std::size_t i = 0; i < stars; ++i) {
      seed = seed * 1664525u + 1013904223u;
      axis[i] = static_cast<float>(seed >> 8) / (1 << 23) - 1;
    }
}

void drift(sycl::queue &q, cluster *c, float time) {
  q.parallel_for(sycl::range<1>(stars), [=](sycl::id<1> i) {
    c->position.x[i] += time * c->velocity.x[i];
    c->position.y[i] += time * c->velocity.y[i];
    c->position.z[i] += time * c->velocity.z[i];
  });
}

void kick(sycl::queue &q, cluster *c) {
  q.parallel_for(sycl::range<1>(stars), [=](sycl::id<1> i) {
    const vectors &p = c->position;
    float ax = 0, ay = 0, az = 0;
    for (std::size_t j = 0; j < stars; ++j) {
      const float dx = p.x[j] - p.x[i], dy = p.y[j] - p.y[i], dz = p.z[j] - p.z[i];
      const float r = sycl::rsqrt(dx * dx + dy * dy + dz * dz + softening), pull = r * r * r;
      ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    c->velocity.x[i] += dt * mass * ax;
    c->velocity.y[i] += dt * mass * ay;
    c->velocity.z[i] += dt * mass * az;
  });
}

void measure_energy(sycl::queue &q, cluster *c) {
  const sycl::property_list from_zero{sycl::property::reduction::initialize_to_identity{}};
  q.parallel_for(sycl::range<1>(stars), sycl::reduction(&c->kinetic, sycl::plus<>(), from_zero),
                 sycl::reduction(&c->potential, sycl::plus<>(), from_zero),
                 [=](sycl::id<1> i, auto &kinetic, auto &potential) {
                   const vectors &p = c->position, &v = c->velocity;
                   float depth = -sycl::rsqrt(softening); // the loop counts the star itself
                   for (std::size_t j = 0; j < stars; ++j) {
                     const float dx = p.x[j] - p.x[i], dy = p.y[j] - p.y[i], dz = p.z[j] - p.z[i];
                     depth += sycl::rsqrt(dx * dx + dy * dy + dz * dz + softening);
                   }
                   kinetic += 0.5f * mass * (v.x[i] * v.x[i] + v.y[i] * v.y[i] + v.z[i] * v.z[i]);
                   potential += -0.5f * mass * mass * depth;
                 })
      .wait_and_throw();
}

} // namespace

int main() try {
  sycl::queue q{sycl::property::queue::in_order{}};
  const sycl::device device = q.get_device();
  std::printf("Device: %s (%u compute units)\n",
              device.get_info<sycl::info::device::name>().c_str(),
              device.get_info<sycl::info::device::max_compute_units>());

  const auto release = [&](cluster *c) { sycl::free(c, q); };
  const std::unique_ptr<cluster, decltype(release)> c(sycl::malloc_shared<cluster>(1, q), release);
  if (!c) throw std::bad_alloc();
  scatter(*c);
  measure_energy(q, c.get());
  const float before = c->kinetic + c->potential;

  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < steps; ++step) {
    drift(q, c.get(), dt / 2);
    kick(q, c.get());
    drift(q, c.get(), dt / 2);
  }
  q.wait_and_throw();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%zu stars, %d steps: %.3f s, %.2f billion interactions a second\n", stars, steps,
              time.count(), 1e-9 * stars * stars * steps / time.count());

  measure_energy(q, c.get());
  const float error = std::abs((c->kinetic + c->potential) / before - 1);
  const bool ok = error < 1e-4f && c->kinetic > -0.01f * before;
  std::printf("Kinetic energy %.4f, total energy off by %.1e: %s\n", c->kinetic, error,
              ok ? "ok" : "WRONG");
  return ok ? 0 : 1;
} catch (const std::exception &e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
