//! Builds the code that reads an `oxsycl_chunk`, which describes the part of a launch to run, and
//! that computes the ids and sizes that a work-item may ask for.

use crate::builtins::query;
use crate::emit::Emit;
use oxsycl_ir::{Builder, Predicate, Value};

/// A pointer to an `oxsycl_chunk`. The offsets are those of `src/base/abi/native.rs`.
#[derive(Clone, Copy)]
pub struct Chunk(pub Value);

pub fn load_size(b: &Builder, pointer: Value, offset: i64) -> Value {
    b.load(b.context().int(64), b.offset(pointer, offset))
}

impl Chunk {
    pub fn begin(self, b: &Builder) -> Value {
        load_size(b, self.0, 8)
    }

    pub fn end(self, b: &Builder) -> Value {
        load_size(b, self.0, 16)
    }

    pub fn global_size(self, b: &Builder, dimensions: usize) -> [Value; 3] {
        self.sizes(b, 24, dimensions)
    }

    pub fn local_size(self, b: &Builder, dimensions: usize) -> [Value; 3] {
        self.sizes(b, 48, dimensions)
    }

    pub fn local_memory(self, b: &Builder) -> Value {
        b.load(b.context().pointer(0), b.offset(self.0, 96))
    }

    pub fn vector_level(self, b: &Builder) -> Value {
        self.word(b, 108)
    }

    fn word(self, b: &Builder, offset: i64) -> Value {
        b.resize(
            b.load(b.context().int(32), b.offset(self.0, offset)),
            b.context().int(64),
        )
    }

    /// Loads the sizes at `offset`, with the fastest dimension first and 1 for absent dimensions.
    fn sizes(self, b: &Builder, offset: i64, dimensions: usize) -> [Value; 3] {
        // A free function kernel is compiled for three dimensions and launched with any number.
        let count = if dimensions == 3 {
            self.word(b, 104)
        } else {
            b.size(dimensions as u64)
        };
        std::array::from_fn(|d| {
            if d >= dimensions {
                return b.size(1);
            }
            let present = b.compare(Predicate::Ugt, count, b.size(d as u64));
            let index = b.select(present, b.sub(count, b.size(d as u64 + 1)), b.size(0));
            let size = b.load(
                count.ty(),
                b.gep(count.ty(), b.offset(self.0, offset), &[index]),
            );
            b.select(present, size, b.size(1))
        })
    }
}

/// A work-group. The fastest dimension is first.
#[derive(Clone, Copy)]
pub struct Group {
    pub id: [Value; 3],
    pub count: [Value; 3],
    pub size: [Value; 3],
    pub sub_group_max_size: Value,
}

pub fn product(b: &Builder, [x, y, z]: [Value; 3]) -> Value {
    b.mul(b.mul(z, y).set_no_wrap(), x).set_no_wrap()
}

impl Group {
    /// The answer to each query, for the work-item with this local id.
    pub fn answers(&self, b: &Builder, local_id: [Value; 3]) -> [Value; query::COUNT] {
        let scaled = |a, size, rest| b.add(b.mul(a, size).set_no_wrap(), rest).set_no_wrap();
        let mut answers = [self.sub_group_max_size; query::COUNT];
        for d in 0..3 {
            answers[query::LOCAL_ID + d] = local_id[d];
            answers[query::LOCAL_SIZE + d] = self.size[d];
            answers[query::GROUP_ID + d] = self.id[d];
            answers[query::GROUP_COUNT + d] = self.count[d];
            answers[query::GLOBAL_ID + d] = scaled(self.id[d], self.size[d], local_id[d]);
        }
        let row = scaled(local_id[2], self.size[1], local_id[1]);
        let linear = scaled(row, self.size[0], local_id[0]);

        answers[query::LINEAR_ID] = linear;
        answers[query::SUB_GROUP_SIZE] =
            sub_group_size(b, self.size, linear, self.sub_group_max_size);
        answers
    }
}

/// The linear id of the first work-item in the sub-group of `linear`.
pub fn sub_group_start(b: &Builder, linear: Value, max_size: Value) -> Value {
    b.and(linear, b.sub(b.size(0), max_size))
}

pub fn sub_group_size(
    b: &Builder,
    group_size: [Value; 3],
    linear: Value,
    max_size: Value,
) -> Value {
    b.min(
        b.sub(product(b, group_size), sub_group_start(b, linear, max_size)),
        max_size,
    )
}
