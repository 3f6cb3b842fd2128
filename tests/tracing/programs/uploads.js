// Keeps buffers, which node allocates with malloc.
const kept = [];
function onUpload() { kept.push(Buffer.allocUnsafeSlow(5000)); }
function serve() { for (let i = 0; i < 100; i++) onUpload(); }
serve();
console.log(process.pid);
