//! The terms of a fit, and how they are written: `n^(2/3)`, `n log log n`, `1/n`.

/// A product of powers of x, log x, log log x and log* x. Logarithms are binary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term([Ratio; 4]);

/// What each factor is called, before the variable.
const FACTORS: [&str; 4] = ["", "log", "log log", "log*"];

pub const fn term(numerator: i32, denominator: i32, logs: i32) -> Term {
    Term([Ratio(numerator, denominator), Ratio(logs, 1), ZERO, ZERO])
}

/// In lowest terms, with the sign on top.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Ratio(i32, i32);

const ZERO: Ratio = Ratio(0, 1);

impl Ratio {
    fn new(top: i64, bottom: i64) -> Option<Self> {
        let mut divisor = top.abs();
        let mut rest = Some(bottom).filter(|&bottom| bottom > 0)?;
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        Some(Self((top / divisor).try_into().ok()?, (bottom / divisor).try_into().ok()?))
    }

    /// `self + other * times`.
    fn plus(self, other: Self, times: i64) -> Option<Self> {
        let [a, b, c, d] = [self.0, self.1, other.0, other.1].map(i64::from);
        Self::new(a * d + c * b * times, b * d)
    }

    fn value(self) -> f64 {
        f64::from(self.0) / f64::from(self.1)
    }
}

impl Term {
    pub fn at(self, x: f64) -> f64 {
        let logs = std::iter::successors(Some(x), |&x| Some(libm::log2(x)));
        let log_star = logs.take_while(|&x| x > 1.0).count() as f64;
        let factors = [x, libm::log2(x), libm::log2(libm::log2(x)), log_star];
        factors.iter().zip(self.0).map(|(&base, power)| libm::pow(base, power.value())).product()
    }

    pub fn is_below(self, other: Self) -> bool {
        self.0.map(Ratio::value) < other.0.map(Ratio::value)
    }

    /// Empty for the constant.
    pub fn name(self, x: &str) -> String {
        let mut name = String::new();
        for (factor, power) in FACTORS.into_iter().zip(self.0) {
            let power = match power {
                ZERO => continue,
                Ratio(1, 1) => String::new(),
                Ratio(whole, 1) => format!("^{whole}"),
                Ratio(top, bottom) => format!("^({top}/{bottom})"),
            };
            name += &match factor {
                "" => format!(" {x}{power}"),
                "log" => format!(" log{power} {x}"),
                _ if power.is_empty() => format!(" {factor} {x}"),
                _ => format!(" ({factor} {x}){power}"),
            };
        }
        name
    }
}

/// The terms to fit, such as `n,n^(2/3),1`; none means that they are chosen from the data.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub(super) list: Vec<Term>,
    /// What they call x, unless they are constant.
    pub variable: Option<String>,
}

impl std::str::FromStr for Terms {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut terms = Self::default();
        if text == "auto" {
            return Ok(terms);
        }
        for text in text.split(',') {
            let mut reader = Reader { rest: text, variable: &mut terms.variable };
            let term = reader.product().filter(|_| reader.rest.trim().is_empty());
            terms.list.push(term.ok_or_else(|| {
                format!(
                    "`{text}` is not a term like `n`, `n^(2/3)`, `n log n`, `log^2 n`, `log log n`, \
                     `1/n` or `1`, in the same one variable as the others"
                )
            })?);
        }
        Ok(terms)
    }
}

/// Whatever has two readings, such as `log n^2` or `n / log n log n`, is no term.
struct Reader<'a> {
    rest: &'a str,
    variable: &'a mut Option<String>,
}

impl Reader<'_> {
    fn take(&mut self, word: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(word);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        self.take(word).then_some(())
    }

    fn product(&mut self) -> Option<Term> {
        let mut product = if self.take("1") { term(0, 1, 0) } else { self.factor()? };
        let mut has_divided = false;
        while !self.rest.trim().is_empty() && !self.rest.trim_start().starts_with(')') {
            let divides = self.take("/");
            if !divides && !self.take("*") && has_divided {
                return None;
            }
            has_divided = divides;
            for (power, more) in product.0.iter_mut().zip(self.factor()?.0) {
                *power = power.plus(more, if divides { -1 } else { 1 })?;
            }
        }
        Some(product)
    }

    fn factor(&mut self) -> Option<Term> {
        if self.take("sqrt") || self.take("√") {
            return raised(self.atom()?, Ratio(1, 2));
        } else if !self.take_log() {
            let base = self.atom()?;
            return raised(base, self.exponent()?);
        }
        let is_iterated = self.take("*");
        let power = self.exponent()?;
        let argument = if self.take_log() {
            self.atom().filter(|&it| it == term(1, 1, 0)).map(|_| term(0, 1, 1))?
        } else {
            self.atom()?
        };
        let mut result = term(0, 1, 0);
        let place = match is_iterated {
            true if argument == term(1, 1, 0) => 3,
            false if argument == term(1, 1, 0) => 1,
            false if argument == term(0, 1, 1) => 2,
            _ => return None,
        };
        result.0[place] = power;
        Some(result)
    }

    fn take_log(&mut self) -> bool {
        self.take("log2") || self.take("log")
    }

    /// The variable, or a product in brackets.
    fn atom(&mut self) -> Option<Term> {
        // Brackets nest no deeper than a term is long.
        if self.rest.len() < 200 && self.take("(") {
            let inside = self.product()?;
            return self.expect(")").map(|()| inside);
        }
        let rest = self.rest.trim_start();
        let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        // As in `nlogn`.
        let name = word.split("log").next().filter(|it| it.starts_with(char::is_alphabetic))?;
        self.rest = &rest[name.len()..];
        (self.variable.get_or_insert_with(|| name.into()) == name).then(|| term(1, 1, 0))
    }

    /// `^2`, `^-1`, `^0.75` or `^(2/3)`; 1 if there is none.
    fn exponent(&mut self) -> Option<Ratio> {
        if !self.take("^") && !self.take("**") {
            return Some(Ratio(1, 1));
        } else if !self.take("(") {
            return self.number();
        }
        let Ratio(a, b) = self.number()?;
        let Ratio(c, d) = if self.take("/") { self.number()? } else { Ratio(1, 1) };
        self.expect(")")?;
        Ratio::new(i64::from(a) * i64::from(d), i64::from(b) * i64::from(c))
    }

    fn number(&mut self) -> Option<Ratio> {
        let sign = if self.take("-") { -1 } else { 1 };
        let rest = self.rest.trim_start();
        let digits = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        self.rest = &rest[digits.len()..];
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let top: i64 = format!("{whole}{fraction}").parse().ok()?;
        Ratio::new(sign * top, 10i64.checked_pow(fraction.len() as u32)?)
    }
}

fn raised(mut term: Term, Ratio(top, bottom): Ratio) -> Option<Term> {
    for power in &mut term.0 {
        let [a, b, c, d] = [power.0, power.1, top, bottom].map(i64::from);
        *power = Ratio::new(a * c, b * d)?;
    }
    Some(term)
}
