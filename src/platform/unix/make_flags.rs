//! Parses the environment variable `MAKEFLAGS`, as GNU make writes it.

use bstr::ByteSlice;

#[derive(Debug, Default, PartialEq)]
pub struct MakeFlags {
    /// The value of the last `--jobserver-auth`, which is `--jobserver-fds` before make 4.2.
    pub jobserver_address: Option<Vec<u8>>,
    /// The N of `-jN`, which make 4.2 and later write.
    pub job_limit: Option<usize>,
}

impl MakeFlags {
    pub fn parse_variable(value: &[u8]) -> MakeFlags {
        let mut flags = MakeFlags::default();
        // The variable assignments of make's command line follow `--`.
        for word in split_words(value).iter().take_while(|word| *word != b"--") {
            let prefixes = [&b"--jobserver-auth="[..], b"--jobserver-fds="];
            if let Some(address) = prefixes.iter().find_map(|&name| word.strip_prefix(name)) {
                flags.jobserver_address = Some(address.to_vec());
            } else if let Some(digits) = word.strip_prefix(b"-j") {
                flags.job_limit = digits.to_str_lossy().parse().ok();
            }
        }
        flags
    }
}

/// make writes a backslash before each space, tab and backslash in a word, and doubles each `$`.
fn split_words(value: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let mut bytes = value.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b' ' | b'\t' => words.push(std::mem::take(&mut word)),
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            b'$' => word.push(bytes.next_if_eq(&byte).unwrap_or(byte)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_address(value: &str) -> Option<String> {
        let address = MakeFlags::parse_variable(value.as_bytes()).jobserver_address?;
        String::from_utf8(address).ok()
    }

    #[test]
    fn make_flags_with_escapes_in_fifo_path_yield_unescaped_path() {
        let address = parse_address(r" -j3 --jobserver-auth=fifo:/a\ b\\c$$d/GMfifo1");
        assert_eq!(address.as_deref(), Some(r"fifo:/a b\c$d/GMfifo1"));
    }

    #[test]
    fn make_flags_with_option_text_in_other_words_ignore_it() {
        let value = r"k -Ix\ -j9 -j3 --jobserver-auth=3,4 --eval=X=1\ --jobserver-auth=7,8 -- V=a\ --jobserver-auth=1,2";
        let expected = MakeFlags {
            jobserver_address: Some(b"3,4".to_vec()),
            job_limit: Some(3),
        };
        assert_eq!(MakeFlags::parse_variable(value.as_bytes()), expected);
        assert_eq!(parse_address(" -- --jobserver-auth=1,2"), None);
    }

    #[test]
    fn make_flags_with_several_jobservers_yield_last() {
        let address = parse_address("--jobserver-auth=3,4 --jobserver-fds=5,6 -j");
        assert_eq!(address.as_deref(), Some("5,6"));
    }
}
