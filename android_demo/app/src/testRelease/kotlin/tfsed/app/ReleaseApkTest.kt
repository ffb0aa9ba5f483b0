package tfsed.app

import com.sun.jna.Native
import com.sun.jna.Pointer
import java.io.File
import java.lang.reflect.Modifier
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertTrue
import net.fornwall.jelf.ElfFile
import net.fornwall.jelf.ElfSegment
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry
import org.apache.commons.compress.archivers.zip.ZipFile
import tfsed.testing.bundledModels

/** Inspects the APK that the release build produces, after R8 has shrunk it. */
class ReleaseApkTest {
    private class NativeLibrary(val entry: ZipArchiveEntry, val elf: ElfFile)

    @Test
    fun `the APK contains LiteRT and JNA for each ABI, and no other native library`() {
        val expected = ABIS.flatMap { listOf("lib/$it/libLiteRt.so", "lib/$it/libjnidispatch.so") }
        assertEquals(expected.toSet(), libraries.keys)
    }

    @Test
    fun `the assets are the bundled models, and nothing else`() {
        val names = ZipFile.builder().setFile(apkFile).get().use { apk -> apk.entries.toList().map { it.name } }
        assertEquals(bundledModels.map { "assets/${it.name}" }, names.filter { it.startsWith("assets/") }.sorted())
    }

    @Test
    fun `native libraries are uncompressed, at offsets that are multiples of 16 KB`() {
        for ((name, library) in libraries) {
            assertEquals(ZipArchiveEntry.STORED, library.entry.method, name)
            assertEquals(0, library.entry.dataOffset % PAGE_BYTES, name)
        }
    }

    @Test
    fun `loadable ELF segments are aligned to 16 KB`() {
        for ((name, library) in libraries) {
            val segments = List(library.elf.e_phnum.toInt(), library.elf::getProgramHeader)
            val alignment = segments.filter { it.p_type == ElfSegment.PT_LOAD }.minOf { it.p_align }
            assertTrue(alignment >= PAGE_BYTES, "$name is aligned to $alignment bytes")
        }
    }

    @Test
    fun `LiteRT exports every bound function on each ABI`() {
        for (abi in ABIS) {
            val symbols = libraries.getValue("lib/$abi/libLiteRt.so").elf.dynamicSymbolTableSection.symbols
            val definedNames = symbols.filter { it.st_shndx.toInt() != 0 }.map { it.name }.toSet()
            assertEquals(emptyList(), boundFunctions - definedNames, abi)
        }
    }

    @Test
    fun `R8 keeps the members that JNA looks up by name`() {
        val seeds = File(outputDirectory, "mapping/release/seeds.txt").readLines()
        val jnaMethods = listOf("dispose", "fromNative", "toNative")
        val expectedMethods = mapOf(BINDING_CLASS to boundFunctions, Native::class.java.name to jnaMethods)
        for ((className, methodNames) in expectedMethods) {
            val keptMembers = seeds.filter { it.startsWith("$className:") }
            assertEquals(emptyList(), methodNames.filter { name -> keptMembers.none { " $name(" in it } }, className)
        }
        assertContains(seeds, "${Pointer::class.java.name}: long peer")
    }

    private companion object {
        const val PAGE_BYTES = 16_384L
        const val BINDING_CLASS = "tfsed.detector.LiteRtApi"
        val ABIS = listOf("arm64-v8a", "armeabi-v7a", "x86_64")

        val outputDirectory = File(checkNotNull(System.getProperty("tfsed.outputs")))
        val apkFile = File(outputDirectory, "apk/release/app-release-unsigned.apk")

        val libraries =
            ZipFile.builder().setFile(apkFile).get().use { apk ->
                val entries = apk.entries.toList().filter { it.name.endsWith(".so") }
                check(entries.isNotEmpty()) { "Expected native libraries in the APK" }
                entries.associate { it.name to NativeLibrary(it, ElfFile.from(apk.getInputStream(it).readBytes())) }
            }

        // The class is not initialized, because that would bind LiteRT outside Robolectric's class loader.
        val boundFunctions =
            Class.forName(BINDING_CLASS, false, ReleaseApkTest::class.java.classLoader)
                .declaredMethods
                .filter { Modifier.isNative(it.modifiers) }
                .map { it.name }
                .also { check(it.isNotEmpty()) { "Expected native methods in $BINDING_CLASS" } }
    }
}
