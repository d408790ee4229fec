//! Vectorises loads and stores. Gathers and scatters are slow, so wherever the lanes' addresses
//! follow a pattern, an access becomes a plain vector load or store, with a shuffle if needed.

use super::{Plan, Widener};
use crate::analysis::{accessed, gep_scales};
use crate::emit::Emit;
use crate::version::Level;
use oxsycl_ir::{Opcode, Place, Predicate, Type, Value};

/// The largest distance between lanes, in elements, at which loading or storing the whole span and
/// shuffling is faster than a gather or scatter.
const MAX_SPACING: i64 = 4;

/// How the elements that the lanes access are arranged in memory.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// This many elements apart.
    Spaced(i64),
    /// This many elements apart, if a test at run time confirms it.
    ProbablySpaced(i64),
    /// Next to each other but in the order that this `xor` gives, if a test at run time confirms
    /// it.
    Butterfly(Value),
    /// Probably among the first elements of the shuffle area.
    Shuffle,
    Scattered,
}

impl Plan<'_> {
    pub(super) fn layout(&self, access: Value) -> Layout {
        let (address, ty) = accessed(access);
        let size = self.module.size_of(ty) as i64;
        let spacing = self
            .probable_stride(address)
            .filter(|stride| stride % size == 0)
            .map(|stride| stride / size);
        let permutes = self.can_permute(ty);
        let shuffle = permutes && access.is(Opcode::Load) && self.is_shuffle(address);
        match (
            spacing.filter(|spacing| (-1..=MAX_SPACING).contains(spacing)),
            shuffle,
        ) {
            (Some(spacing), _) if self.analysis.shape(address).stride().is_some() => {
                Layout::Spaced(spacing)
            }
            (_, true) => Layout::Shuffle,
            (Some(1), _) if permutes => self
                .butterfly(address)
                .map_or(Layout::ProbablySpaced(1), Layout::Butterfly),
            (Some(spacing), _) => Layout::ProbablySpaced(spacing),
            (None, _) => Layout::Scattered,
        }
    }
}

impl Widener<'_> {
    pub(super) fn load(&self, load: Value) -> Value {
        let (b, address, ty) = (&self.b, load.operand(0), self.wide_type(load.ty()));
        let size = self.plan.module.size_of(load.ty());
        let gather_under = |mask| {
            if mask != self.all && size < 4 {
                return self.serial(load);
            }
            let addresses = self.addresses(address);
            Some(describe(
                b.intrinsic(
                    "llvm.masked.gather",
                    &[ty, addresses.ty()],
                    &[addresses, mask, ty.poison()],
                ),
                0,
                load,
                load.alignment(),
            ))
        };
        let gather = || gather_under(self.mask);
        // AVX2 has no masked load of bytes or shorts.
        let spaced = |first, spacing: i64| {
            let access = |mask| Some(self.load_spaced(load, first, spacing, mask));
            match size < 4 && spacing != 0 {
                true => self.unmasked_if_full(self.mask, access),
                false => access(self.mask),
            }
        };
        let loaded =
            match self.plan.layout(load) {
                Layout::Spaced(spacing) => spaced(self.get(address), spacing),
                Layout::ProbablySpaced(spacing) => {
                    let (first, holds) = self.test_stride(address, None);
                    self.usually(holds, || spaced(first, spacing), gather)
                }
                Layout::Butterfly(xor) => {
                    let ((first, holds), partners) =
                        (self.test_stride(address, Some(xor)), self.partners(xor));
                    let mask = self.permute(self.mask, partners);
                    self.usually(
                        holds,
                        || Some(self.permute(self.load_spaced(load, first, 1, mask), partners)),
                        gather,
                    )
                }
                Layout::Shuffle => {
                    let offsets = self.small_offsets(address);
                    let inside = offsets.ty().const_int(4 * (i64::from(self.plan.width) - 1));
                    let beyond = b.compare(Predicate::Ne, b.and(offsets, inside), offsets);
                    let holds = b.not(self.any(b.select(self.mask, beyond, beyond.ty().zero())));
                    let indices = b.binary(Opcode::LShr, offsets, offsets.ty().const_int(2));
                    let area = self.get(address.operand(0));
                    self.usually(
                        holds,
                        || {
                            Some(self.permute(
                                self.load_spaced(load, area, 1, self.all),
                                b.freeze(indices),
                            ))
                        },
                        gather,
                    )
                }
                Layout::Scattered => self.unmasked_if_full(self.mask, |mask| {
                    match mask == self.all && self.plan.target.level != Level::Avx512 {
                        true => Some(self.load_each_lane(load)),
                        false => gather_under(mask),
                    }
                }),
            };
        loaded.expect("every way gives a value")
    }

    /// Scalar loads for all lanes. They are faster than AVX2's gather, by far on AMD's processors.
    fn load_each_lane(&self, load: Value) -> Value {
        let (b, address) = (&self.b, load.operand(0));
        let addresses = self.addresses(address);
        let lanes = (0..self.plan.width).map(|lane| b.size(lane.into()));
        lanes.fold(self.wide_type(load.ty()).poison(), |loaded, lane| {
            let at = match self.shape(address).stride() {
                Some(stride) => self.at_lane(self.get(address), stride, lane),
                None => b.extract_element(addresses, lane),
            };
            let one = describe(b.load(load.ty(), at), 0, load, load.alignment());
            b.insert_element(loaded, one, lane)
        })
    }

    pub(super) fn store(&self, store: Value) {
        let (address, value) = (store.operand(1), self.vector(store.operand(0)));
        let scatter = |mask| {
            // Where the processor has no scatter instruction, LLVM would emit a branch for each
            // lane.
            let has_scatter = self.plan.target.level == Level::Avx512
                && self.plan.module.size_of(value.ty().element()) >= 4;
            if mask != self.all && !has_scatter {
                return self.serial(store);
            }
            let addresses = self.addresses(address);
            describe(
                self.b.intrinsic(
                    "llvm.masked.scatter",
                    &[value.ty(), addresses.ty()],
                    &[value, addresses, mask],
                ),
                1,
                store,
                store.alignment(),
            );
            None
        };
        let spaced = |value, first, spacing: i64, mask| {
            let access = |mask| {
                self.store_spaced(store, value, first, spacing, mask);
                None
            };
            match spacing.abs() {
                1 => self.unmasked_if_full(mask, access),
                _ => access(mask),
            }
        };
        let rarely_scatter = || scatter(self.mask);
        match self.plan.layout(store) {
            Layout::Spaced(spacing) => spaced(value, self.get(address), spacing, self.mask),
            Layout::ProbablySpaced(spacing) => {
                let (first, holds) = self.test_stride(address, None);
                self.usually(
                    holds,
                    || spaced(value, first, spacing, self.mask),
                    rarely_scatter,
                )
            }
            Layout::Butterfly(xor) => {
                let ((first, holds), partners) =
                    (self.test_stride(address, Some(xor)), self.partners(xor));
                self.usually(
                    holds,
                    || {
                        spaced(
                            self.permute(value, partners),
                            first,
                            1,
                            self.permute(self.mask, partners),
                        )
                    },
                    rarely_scatter,
                )
            }
            Layout::Shuffle | Layout::Scattered => self.unmasked_if_full(self.mask, scatter),
        };
    }

    /// Builds an access twice: for when every lane is active, as is usual under a bounds check, and
    /// for `mask`. Before AVX-512, most masked accesses take many times as long as a plain one.
    fn unmasked_if_full(
        &self,
        mask: Value,
        access: impl Fn(Value) -> Option<Value>,
    ) -> Option<Value> {
        if mask == self.all || self.plan.target.level == Level::Avx512 {
            return access(mask);
        }
        let is_full = self.b.not(self.any(self.b.not(mask)));
        self.usually(is_full, || access(self.all), || access(mask))
    }

    /// Builds a branch that runs `usual` if `holds` is true and `rare` otherwise, and gives the
    /// value of the one that ran.
    fn usually(
        &self,
        holds: Value,
        usual: impl FnOnce() -> Option<Value>,
        rare: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        let (b, context) = (&self.b, self.b.context());
        let [first, second, after] = ["usual", "rare", "accessed"].map(|name| b.new_block(name));
        let weight = |w| context.int(32).const_int(w);
        let weights = context.metadata_node(&[
            context.metadata_string("branch_weights"),
            weight(15),
            weight(1),
        ]);
        b.branch_if(holds, first, second)
            .set_metadata("prof", Some(weights));
        b.move_to_end(first);
        let (usual, first) = (usual(), b.block());
        b.branch(after);
        b.move_to_end(second);
        let (rare, second) = (rare(), b.block());
        b.branch(after);
        b.move_to_end(after);
        let phi = b.phi(usual?.ty());
        phi.add_incoming(usual?, first);
        phi.add_incoming(rare?, second);
        Some(phi)
    }

    /// A vector of all lanes' addresses. Offsets have 32 bits where that is enough, because one
    /// gather instruction then handles twice as many lanes.
    fn addresses(&self, address: Value) -> Value {
        let (b, parameters) = (&self.b, self.plan.source.parameters());
        let is_step = |v: &Value| v.is(Opcode::Gep) && v.operand_count() == 2;
        let steps: Vec<_> = std::iter::successors(Some(address).filter(is_step), |v| {
            Some(v.operand(0)).filter(is_step)
        })
        .collect();
        let root = steps.last().map_or(address, |step| step.operand(0));
        let is_small = self
            .plan
            .target
            .small_areas
            .iter()
            .any(|&area| parameters[area] == root);
        let offsets = steps
            .iter()
            .filter(|_| is_small)
            .map(|&step| self.small_offsets(step));
        match offsets.reduce(|sum, part| b.add(sum, part)) {
            Some(offsets) => b.gep(b.context().int(8), self.get(root), &[offsets]),
            None => self.vector(address),
        }
    }

    /// The low 32 bits of the bytes that a `getelementptr` with one index adds.
    fn small_offsets(&self, step: Value) -> Value {
        let (b, index) = (&self.b, step.operand(1));
        let ty = self.wide_type(b.context().int(32));
        let resize = if index.ty().int_bits() < Some(32) {
            Opcode::SExt
        } else {
            Opcode::Trunc
        };
        b.mul(
            b.cast(resize, self.vector(index), ty),
            ty.const_int(gep_scales(self.plan.module, step)[1]),
        )
    }

    /// The lowest address of the span that the lanes touch, and the lane that each element of the
    /// span belongs to. An element that no lane touches gets the lane number `width`.
    fn span(&self, ty: Type, first: Value, spacing: i64) -> (Value, Vec<u32>) {
        let width = self.plan.width;
        if spacing < 0 {
            let lowest = self.b.gep(
                ty,
                first,
                &[self.b.context().int(64).const_int(1 - i64::from(width))],
            );
            return (lowest, (0..width).rev().collect());
        }
        let spacing = spacing as u32;
        (
            first,
            (0..width * spacing)
                .map(|at| {
                    if at % spacing == 0 {
                        at / spacing
                    } else {
                        width
                    }
                })
                .collect(),
        )
    }

    fn load_spaced(&self, load: Value, first: Value, spacing: i64, mask: Value) -> Value {
        let b = &self.b;
        if spacing == 0 {
            return self.splat(describe(
                b.load(load.ty(), first),
                0,
                load,
                load.alignment(),
            ));
        }
        let (start, lanes) = self.span(load.ty(), first, spacing);
        let ty = load.ty().vector(lanes.len() as u32);
        let whole = if mask == self.all && spacing.abs() == 1 {
            b.load(ty, start)
        } else {
            let mask = b.shuffle(mask, mask.ty().zero(), lanes.iter().copied());
            b.intrinsic(
                "llvm.masked.load",
                &[ty, start.ty()],
                &[start, mask, ty.poison()],
            )
        };
        let places = (0..self.plan.width).filter_map(|lane| lanes.iter().position(|&l| l == lane));
        b.shuffle(
            describe(whole, 0, load, self.span_alignment(load, spacing)),
            ty.poison(),
            places.map(|place| place as u32),
        )
    }

    fn store_spaced(&self, store: Value, value: Value, first: Value, spacing: i64, mask: Value) {
        let b = &self.b;
        if spacing == 0 {
            describe(
                b.store(b.extract_element(value, self.last_active()), first),
                1,
                store,
                store.alignment(),
            );
            return;
        }
        let (start, lanes) = self.span(value.ty().element(), first, spacing);
        let whole = b.shuffle(value, value.ty().poison(), lanes.iter().copied());
        let access = if mask == self.all && spacing.abs() == 1 {
            b.store(whole, start)
        } else {
            let mask = b.shuffle(mask, mask.ty().zero(), lanes);
            b.intrinsic(
                "llvm.masked.store",
                &[whole.ty(), start.ty()],
                &[whole, start, mask],
            )
        };
        describe(access, 1, store, self.span_alignment(store, spacing));
    }

    /// The alignment of a span. The original access guarantees its alignment only for active lanes,
    /// and a span may start at an inactive one.
    fn span_alignment(&self, access: Value, spacing: i64) -> u32 {
        let stride = self.plan.module.size_of(accessed(access).1) * spacing.unsigned_abs();
        access.alignment().min(1 << stride.trailing_zeros())
    }
}

/// Sets the alignment of `access`, whose address is operand `index`, and gives it the type-based
/// alias information of `original`.
fn describe(access: Value, index: u32, original: Value, alignment: u32) -> Value {
    if access.is_call() {
        access.add_attribute(Place::Parameter(index), "align", alignment.into());
    } else {
        access.set_alignment(alignment);
    }
    access.set_metadata("tbaa", original.metadata("tbaa"));
    access
}
