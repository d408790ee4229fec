//! Finds the two parts of the CUDA toolkit that a build uses.

use crate::options::SyclOptions;
use crate::toolchain::{on_path, path_setting};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf, absolute};

/// Where to look: the toolkit that the user gave, or else the usual places, with the toolkits of
/// `program` on the path among them.
fn toolkits(cuda_path: Option<&Path>, program: &str) -> Vec<PathBuf> {
    match cuda_path {
        Some(toolkit) => vec![toolkit.to_owned()],
        None => ["CUDA_PATH", "CUDA_HOME"]
            .into_iter()
            .filter_map(path_setting)
            .chain(on_path(program).map(|bin| bin.join("..")))
            .chain(["/usr/local/cuda", "/usr/lib/cuda", "/opt/cuda"].map(PathBuf::from))
            .collect(),
    }
}

/// NVIDIA's math library.
pub fn libdevice(cuda_path: Option<&Path>) -> Result<PathBuf> {
    if let (None, Some(file)) = (cuda_path, path_setting("OXSYCL_LIBDEVICE")) {
        ensure!(
            file.is_file(),
            "OXSYCL_LIBDEVICE is {file:?}, which is not a file; set it to libdevice.10.bc itself"
        );
        return Ok(file);
    }
    toolkits(cuda_path, "nvcc")
        .iter()
        .map(|toolkit| toolkit.join("nvvm/libdevice/libdevice.10.bc"))
        .find(|file| file.exists())
        .context(
            "math functions on NVIDIA GPUs need libdevice.10.bc: install the CUDA toolkit or \
             the Python package nvidia-cuda-nvcc-cu12, and pass --cuda-path=DIR or set \
             OXSYCL_LIBDEVICE to the file",
        )
}

/// NVIDIA's assembler, if there is one.
pub fn ptxas(options: &SyclOptions) -> Result<Option<PathBuf>> {
    if let Some(file) = &options.ptxas_path {
        ensure!(
            file.is_file(),
            "--ptxas-path is {file:?}, which is not a file; give it ptxas itself"
        );
        return Ok(Some(absolute(file)?));
    }
    let cuda_path = options.cuda_path.as_deref();
    let mut folders = Vec::from_iter(toolkits(cuda_path, "ptxas").iter().map(|it| it.join("bin")));
    if cuda_path.is_none() {
        folders.extend(on_path("ptxas"));
        let libdevice = libdevice(None).ok();
        folders.extend(libdevice.and_then(|file| Some(file.ancestors().nth(3)?.join("bin"))));
    }
    let mut files = folders.iter().map(|folder| folder.join("ptxas"));
    Ok(files
        .find(|file| file.is_file())
        .map(absolute)
        .transpose()?)
}
