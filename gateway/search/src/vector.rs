//! What a text means, as a model has put it in numbers.

use std::sync::Arc;

/// An embedding, at a byte for each dimension. Clones share it.
#[derive(Debug, Clone)]
pub struct Vector {
    components: Arc<[i8]>,
    length: f32,
}

impl Vector {
    /// The most dimensions that one may have.
    pub const MAX_DIMENSIONS: usize = 8192;

    /// None if the numbers are too many, or point nowhere.
    pub fn new(numbers: &[f32]) -> Option<Self> {
        if numbers.len() > Self::MAX_DIMENSIONS || !numbers.iter().all(|it| it.is_finite()) {
            return None;
        }
        let largest = numbers.iter().map(|it| it.abs()).fold(0.0, f32::max);
        let scaled = |number: &f32| (number / largest * f32::from(i8::MAX)).round() as i8;
        let components: Arc<[i8]> = numbers.iter().map(scaled).collect();
        let length = dot(&components, &components).sqrt();
        (length > 0.0).then_some(Self { components, length })
    }

    /// Only vectors with equally many can be compared.
    pub fn dimensions(&self) -> usize {
        self.components.len()
    }

    pub(crate) fn cosine(&self, other: &Self) -> f32 {
        dot(&self.components, &other.components) / (self.length * other.length)
    }
}

fn dot(one: &[i8], other: &[i8]) -> f32 {
    let products = one.iter().zip(other).map(|(a, b)| i32::from(*a) * i32::from(*b));
    products.sum::<i32>() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cosine_keeps_two_decimals_at_any_scale() {
        let one = Vector::new(&[3e-20, 4e-20, 0.0]).unwrap();
        let other = Vector::new(&[4e30, 3e30, 0.0]).unwrap();
        assert!((one.cosine(&other) - 0.96).abs() < 0.005);
    }

    #[test]
    fn what_has_no_direction_is_no_vector() {
        let too_many = [1.0; Vector::MAX_DIMENSIONS + 1];
        for numbers in [&[][..], &[0.0, 0.0], &[1.0, f32::NAN], &[f32::INFINITY], &too_many] {
            assert!(Vector::new(numbers).is_none());
        }
    }
}
