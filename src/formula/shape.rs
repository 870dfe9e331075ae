//! What kind of value a formula has, judged without a machine, so that it is the same on all of them.

use super::Operator;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Number(f64),
    /// A number that depends on the machine, such as a device attribute.
    Constant {
        positive: bool,
    },
    /// Counts, each times a constant, added up. With positive constants it never falls.
    Sum {
        positive: bool,
    },
    /// A ratio, a product of counts, a rate: meaningful over a window only.
    Other,
}

impl Shape {
    pub const COUNT: Self = Self::Sum { positive: true };

    pub fn apply(operator: Operator, left: Self, right: Self) -> Self {
        use Operator::{Add, Divide, Multiply, Subtract};
        use Shape::{Constant, Number, Other, Sum};
        let positive = left.is_positive() && right.is_positive() && operator != Subtract;
        match (left, operator, right) {
            (Number(left), _, Number(right)) => Number(operator.apply(left, right)),
            (Number(_) | Constant { .. }, _, Number(_) | Constant { .. }) => Constant { positive },
            (Sum { .. }, Add | Subtract, Sum { .. })
            | (Sum { .. }, Multiply | Divide, Number(_) | Constant { .. })
            | (Number(_) | Constant { .. }, Multiply, Sum { .. }) => Sum { positive },
            _ => Other,
        }
    }

    /// The shape of a value that is one of the two, depending on the machine.
    pub fn either(self, other: Self) -> Self {
        use Shape::{Constant, Number, Other, Sum};
        let positive = self.is_positive() && other.is_positive();
        match (self, other) {
            _ if self == other => self,
            (Number(_) | Constant { .. }, Number(_) | Constant { .. }) => Constant { positive },
            (Sum { .. }, Sum { .. }) => Sum { positive },
            _ => Other,
        }
    }

    fn is_positive(self) -> bool {
        match self {
            Self::Number(number) => number > 0.0,
            Self::Constant { positive } | Self::Sum { positive } => positive,
            Self::Other => false,
        }
    }
}
